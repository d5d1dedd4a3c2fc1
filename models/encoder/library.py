"""The same encoder as transformers computes it: the reference, and the peer in comparisons."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from harness.models.encoder.checkpoints import CONFIG_NAMES, library_name
from harness.models.encoder.model import Encoder
from harness.models.encoder.packing import Packed

if TYPE_CHECKING:
    from transformers import PreTrainedModel

_PADDING_ID = 1
_FIRST_POSITION = _PADDING_ID + 1


def to_library(encoder: Encoder) -> "PreTrainedModel":
    """A `LongformerModel` with a copy of the weights, or a `BertModel` for dense attention."""
    import transformers

    config = encoder.config
    values: dict[str, Any] = {
        theirs: getattr(config, ours) for ours, theirs in CONFIG_NAMES.items()
    } | {
        "hidden_dropout_prob": config.dropout,
        "attention_probs_dropout_prob": config.attention_dropout,
        "layer_norm_eps": config.norm_epsilon,
        "pad_token_id": _PADDING_ID,
    }
    model: PreTrainedModel
    if config.attention == "dense":
        first_position = 0
        bert = transformers.BertConfig(**values, max_position_embeddings=config.max_tokens)
        model = transformers.BertModel(bert, add_pooling_layer=False)
    else:
        first_position = _FIRST_POSITION
        longformer = transformers.LongformerConfig(
            **values,
            max_position_embeddings=config.max_tokens + first_position,
            attention_window=list(config.windows),
        )
        model = transformers.LongformerModel(longformer, add_pooling_layer=False)
    # Here any id is a token, whose embedding learns; padding is known from the mask alone.
    model.get_submodule("embeddings.word_embeddings").padding_idx = None  # type: ignore[assignment]

    # Projections that the encoder lacks cannot reach a marked row, and stay random.
    with torch.no_grad():
        for name, weight in encoder.named_parameters():
            target = model.get_parameter(library_name(name))
            target[first_position if name == "positions.weight" else 0 :] = weight
    if config.checkpointing:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    return nn.Module.to(model, encoder.words.weight.device).train(encoder.training)


class LibraryEncoder(nn.Module):
    """`Encoder`'s interface over the library's padded model."""

    backend = "library"

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.config = encoder.config
        self.model = to_library(encoder)
        self.train(encoder.training)

    def forward(self, packed: Packed) -> Tensor:
        def padded(values: Tensor, padding: int = 0) -> Tensor:
            table = values.new_full((len(packed.lengths), max(packed.lengths)), padding)
            return table.index_put_((packed.documents, packed.positions), values)

        inputs = {
            "input_ids": padded(packed.tokens, _PADDING_ID),
            "token_type_ids": padded(packed.segments),
            "attention_mask": padded(torch.ones_like(packed.tokens)),
        }
        if self.config.attention != "dense":
            rows = torch.arange(len(packed.tokens), device=packed.tokens.device)
            inputs["global_attention_mask"] = padded((rows >= packed.local_rows).long())
            inputs["position_ids"] = padded(packed.positions + _FIRST_POSITION, _PADDING_ID)
        states = self.model(**inputs).last_hidden_state
        return states[packed.documents[packed.marks], packed.positions[packed.marks]]
