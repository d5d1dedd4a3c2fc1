"""Any other text encoder, as `transformers.AutoModel` computes it, behind the packed interface."""

import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.core.errors import InputError
from harness.core.hub import failure_of
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.model import PackedEncoder
from harness.models.encoder.packing import Packed

_USUAL_TOKENS = 512  # where positions are relative, and the configuration sets no limit
_SHORTEST_IN_A_BATCH = 0.8  # of the longest
# These mix neighbouring positions without a mask, so padding would change their results.
_NEVER_PADDED = {"convbert", "fnet", "funnel", "mobilebert", "nystromformer", "yoso", "reformer"}
_DROPOUTS = {
    "dropout": ("hidden_dropout_prob", "hidden_dropout", "dropout", "dropout_rate"),
    "attention_dropout": ("attention_probs_dropout_prob", "attention_dropout"),
}


def describe(source: dict[str, Any], where: Path) -> dict[str, Any]:
    """The fields of an `EncoderConfig`, from a `config.json` alone. No remote code runs."""
    from transformers.models.auto import modeling_auto as kinds

    kind = source.get("model_type")
    if kind not in kinds.MODEL_MAPPING_NAMES:
        why = "needs code of its own, which is never run" if "auto_map" in source else "is unknown"
        raise InputError(f"{where} has model_type {kind!r}, which {why}. Choose another encoder.")
    is_causal = kind in kinds.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not (
        kind in kinds.MODEL_FOR_MASKED_LM_MAPPING_NAMES or source.get("is_encoder_decoder")
    )
    if is_causal or source.get("is_decoder"):
        raise InputError(f"{where} has model_type {kind!r}, a decoder. Choose an encoder.")
    if kind == "big_bird":  # its sparse form changes with a batch's length, and then stays changed
        source = source | {"attention_type": "original_full"}
    try:
        with torch.device("meta"):
            model = _encoder_of(_build(_library_config(json.dumps(source))))
        words, config = model.get_input_embeddings(), model.config
        sizes = {"vocabulary": words.num_embeddings, "width": config.hidden_size}
        sizes["layers"] = config.num_hidden_layers
    except Exception as error:  # the library checks a configuration in many ways
        raise InputError(
            f"{where} is not that of a text encoder that transformers can build "
            f"({failure_of(error)}). Save the model again, or choose another."
        ) from None
    # RoBERTa's kin count positions from after the padding id.
    padding = getattr(getattr(model, "embeddings", None), "padding_idx", None)
    positions = getattr(config, "max_position_embeddings", _USUAL_TOKENS)
    return sizes | {
        "heads": 1,
        "max_tokens": positions - (0 if padding is None else padding + 1),
        "token_types": 2 if getattr(config, "type_vocab_size", 0) > 1 else 1,
        "library": json.dumps(source),
    }


class AutomaticEncoder(PackedEncoder):
    def __init__(self, config: EncoderConfig, folder: Path | None = None) -> None:
        """With the weights in `folder`, or else random ones."""
        super().__init__(config)
        own = _library_config(config.library)
        if own.num_hidden_layers != config.layers:
            own.num_hidden_layers = config.layers
        for ours, names in _DROPOUTS.items():
            for name in filter(lambda name: hasattr(own, name), names):
                setattr(own, name, getattr(config, ours))
        self.model = _encoder_of(_build(own, folder))
        self.backend = "transformers"
        self._takes = inspect.signature(self.model.forward).parameters
        if config.checkpointing:
            self.model.gradient_checkpointing_enable({"use_reentrant": False})
        self.train()

    @property
    def words(self) -> nn.Embedding:  # type: ignore[override]
        return self.model.get_input_embeddings()

    def forward(self, packed: Packed) -> Tensor:
        lengths = np.array(packed.lengths)
        starts, rows = np.cumsum(lengths) - lengths, np.empty(lengths.sum(), np.int64)
        states: list[Tensor] = []
        for group in self._groups(lengths):
            places = np.arange(lengths[group[0]])
            present = places < lengths[group, None]  # (documents, longest)
            sources = np.where(present, starts[group, None] + places, 0)
            rows[sources[present]] = sum(map(len, states)) + np.flatnonzero(present)
            states.append(self._encode(packed, sources, present).flatten(0, 1))
        return torch.cat(states)[torch.from_numpy(rows).to(packed.marks.device)[packed.marks]]

    def _groups(self, lengths: np.ndarray) -> list[np.ndarray]:
        share = 1 if self.config.architecture in _NEVER_PADDED else _SHORTEST_IN_A_BATCH
        waiting, groups = np.argsort(-lengths, kind="stable"), []
        while len(waiting):
            group, waiting = np.split(
                waiting, [(lengths[waiting] >= share * lengths[waiting[0]]).sum()]
            )
            groups.append(group)
        return groups

    def _encode(self, packed: Packed, sources: np.ndarray, present: np.ndarray) -> Tensor:
        rows, mask = (
            torch.from_numpy(each).to(packed.tokens.device) for each in (sources, present)
        )
        ids = packed.tokens[rows].masked_fill(~mask, self.model.config.pad_token_id or 0)
        inputs = {"input_ids": ids, "attention_mask": mask.long()}
        if self.segments is not None:
            embedded = self.words(inputs.pop("input_ids")) + self.segments(packed.segments[rows])
            inputs["inputs_embeds"] = embedded
        if self.config.token_types > 1:
            inputs["token_type_ids"] = packed.segments[rows] % 2
        return self.model(**{k: v for k, v in inputs.items() if k in self._takes})[0]


def _library_config(text: str) -> Any:
    from transformers import AutoConfig

    source = json.loads(text)
    return AutoConfig.for_model(source.pop("model_type"), **source)


def _build(config: Any, folder: Path | None = None) -> Any:
    from transformers import AutoModel, logging

    logging.set_verbosity_error()  # it would list the heads that the weights have and we do not use
    logging.disable_progress_bar()
    options: dict[str, Any] = {"trust_remote_code": False, "dtype": torch.float32}
    if folder is None:
        return AutoModel.from_config(config, **options)
    try:
        model, loading = AutoModel.from_pretrained(
            folder, config=config, output_loading_info=True, **options
        )
    except Exception as error:
        raise InputError(
            f"The weights in {folder} are damaged ({failure_of(error)}). Download them again."
        ) from None
    unused = ("pooler", "decoder")
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(unused)):
        raise InputError(f"The weights in {folder} lack {missing[0]}. Use a complete checkpoint.")
    return model


def _encoder_of(model: Any) -> Any:
    if model.main_input_name != "input_ids":
        raise ValueError(f"it reads {model.main_input_name}")
    return model.get_encoder() if model.config.is_encoder_decoder else model
