"""Pretrained encoders in a local folder, as the Hub lays them out."""

import json
import pickle
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from harness.core.errors import InputError
from harness.core.hub import weight_files
from harness.models.encoder import automatic
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.model import Encoder, PackedEncoder
from harness.models.encoder.modern import ModernEncoder

_ARCHITECTURES = ("longformer", "bert", "roberta", "xlm-roberta", "camembert")
_EXTENDED_TOKENS = 4096
_PROJECTIONS = ("query", "key", "value")

CONFIG_NAMES = {
    "vocabulary": "vocab_size",
    "width": "hidden_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "ffn": "intermediate_size",
    "token_types": "type_vocab_size",
}
_EMBEDDING_NAMES = {
    "words": "word_embeddings",
    "positions": "position_embeddings",
    "segments": "token_type_embeddings",
    "norm": "LayerNorm",
}
_LAYER_NAMES = {
    **{
        f"attention.{kind}.{projection}": f"attention.self.{projection}{suffix}"
        for kind, suffix in (("local", ""), ("global", "_global"))
        for projection in _PROJECTIONS
    },
    "feed_forward.output": "attention.output.dense",
    "feed_forward.attention_norm": "attention.output.LayerNorm",
    "feed_forward.expand": "intermediate.dense",
    "feed_forward.contract": "output.dense",
    "feed_forward.ffn_norm": "output.LayerNorm",
}


_MODERN_NAMES = {
    "words": "embeddings.tok_embeddings",
    "norm": "embeddings.norm",
    "final_norm": "final_norm",
}
_MODERN_LAYER_NAMES = {
    "norm": "attn_norm",
    **dict.fromkeys(_PROJECTIONS, "attn.Wqkv"),
    "feed_forward.output": "attn.Wo",
    "feed_forward.norm": "mlp_norm",
    "feed_forward.expand": "mlp.Wi",
    "feed_forward.contract": "mlp.Wo",
}


def modern_weight(name: str, take: Callable[[str], Tensor]) -> Tensor:
    """One of `ModernEncoder`'s parameters, from what `take` gives for transformers' names."""
    module = name.removesuffix(".weight")
    if module in _MODERN_NAMES:
        return take(f"{_MODERN_NAMES[module]}.weight")
    _, index, part = module.split(".", 2)
    weight = take(f"layers.{index}.{_MODERN_LAYER_NAMES[part]}.weight")
    return weight.chunk(3)[_PROJECTIONS.index(part)].clone() if part in _PROJECTIONS else weight


def library_name(name: str) -> str:
    """What transformers calls one of the encoder's parameters."""
    module, parameter = name.rsplit(".", 1)
    if module in _EMBEDDING_NAMES:
        return f"embeddings.{_EMBEDDING_NAMES[module]}.{parameter}"
    _, index, part = module.split(".", 2)
    return f"encoder.layer.{index}.{_LAYER_NAMES[part]}.{parameter}"


def takes_our_attention(folder: Path) -> bool:
    """Whether the `attention` setting can choose a pattern for it."""
    source = _read_source(folder)
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    is_usual = all(source.get(key, value) == value for key, value in usual.items())
    return is_usual and source.get("model_type") in _ARCHITECTURES


def read_config(folder: Path, **changes: Any) -> EncoderConfig:
    """A BERT or RoBERTa is extended to 4,096 tokens, unless `attention` is "dense" or "own".

    Another encoder reads no more at once than it was pretrained on. The dropout rates are the
    recipe's to choose, so the checkpoint's are not read.
    """
    source = _read_source(folder)
    if takes_our_attention(folder):
        values = _bert_values(source, changes, folder)
    else:
        values = _other_values(source, changes, folder)
    try:
        return EncoderConfig(**values, architecture=source["model_type"])
    except ValidationError as error:
        problem = error.errors()[0]
        field = "".join(f"{name}: " for name in problem["loc"][:1])
        raise InputError(
            f"Bad setting for the encoder {folder}: {field}{problem['msg']}."
        ) from None


def _bert_values(source: dict[str, Any], changes: dict[str, Any], folder: Path) -> dict[str, Any]:
    for key in (*CONFIG_NAMES.values(), "max_position_embeddings"):
        if not isinstance(source.get(key), int):
            raise InputError(
                f"{folder / 'config.json'} has no whole number for {key}. Save the model again."
            )
    is_longformer, attention = source["model_type"] == "longformer", changes.get("attention")
    keeps_attention = is_longformer or attention in ("dense", "own")
    pretrained = source["max_position_embeddings"] - _first_position(source)
    values = {ours: source[theirs] for ours, theirs in CONFIG_NAMES.items()}
    values["norm_epsilon"] = source.get("layer_norm_eps", 1e-12)
    values["max_tokens"] = pretrained if keeps_attention else _EXTENDED_TOKENS
    if is_longformer:
        window = source.get("attention_window", 512)
        values["window"] = window[: changes.get("layers")] if isinstance(window, list) else window
    values |= changes
    if attention == "own":
        values["attention"] = "global+local" if is_longformer else "dense"
        values["max_tokens"] = min(values["max_tokens"], pretrained)
    return values | {"extended": not keeps_attention or values["max_tokens"] > pretrained}


def _other_values(source: dict[str, Any], changes: dict[str, Any], folder: Path) -> dict[str, Any]:
    values = _modern_values(source, changes) or automatic.describe(source, folder / "config.json")
    fixed = [name for name in ("attention", "window") if name in changes]
    for name in fixed:
        if changes[name] != "own" and not (name == "window" and "rotary_bases" in values):
            raise InputError(
                f"The setting {name}={changes[name]} cannot apply to a {source['model_type']} "
                "encoder, which keeps its own attention. Leave it out, or use a Longformer, a BERT "
                "or a RoBERTa."
            )
    most = min(values["max_tokens"], changes.get("max_tokens", values["max_tokens"]))
    own = {name: value for name, value in changes.items() if name not in fixed}
    return values | own | {"attention": "own", "max_tokens": most}


def _modern_values(source: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any] | None:
    """None for another architecture, or for a ModernBERT of a form that only the library has."""
    if source.get("model_type") != "modernbert":
        return None
    from transformers import ModernBertConfig

    config: Any = ModernBertConfig.from_dict(source)
    kinds = config.layer_types[: changes.get("layers")]
    ropes = [config.rope_parameters[kind] for kind in kinds]
    has_biases = config.attention_bias or config.mlp_bias or config.norm_bias
    if (
        has_biases
        or config.hidden_activation != "gelu"
        or {r["rope_type"] for r in ropes} != {"default"}
    ):
        return None
    window, whole = (
        changes.get("window", config.local_attention),
        2 * config.max_position_embeddings,
    )
    return {ours: getattr(config, theirs, 1) for ours, theirs in CONFIG_NAMES.items()} | {
        "norm_epsilon": config.norm_eps,
        "max_tokens": config.max_position_embeddings,
        "window": [window if kind == "sliding_attention" else whole for kind in kinds],
        "rotary_bases": [rope["rope_theta"] for rope in ropes],
    }


def blank_encoder(config: EncoderConfig) -> PackedEncoder:
    """For weights that are about to be loaded."""
    if config.library:
        return automatic.AutomaticEncoder(config)
    encoder = _without_weights(config)
    # `to_empty` would import sympy, which takes half a second.
    empty = {name: torch.empty(weight.shape) for name, weight in encoder.state_dict().items()}
    encoder.load_state_dict(empty, assign=True)
    return encoder


def load_encoder(folder: Path, **changes: Any) -> PackedEncoder:
    """Extending follows Longformer's authors: positions tiled, local projections made global."""
    config, source = read_config(folder, **changes), _read_source(folder)
    if config.library:
        return automatic.AutomaticEncoder(config, folder)
    take, encoder = partial(_take, _read_weights(folder), folder), _without_weights(config)
    state = {}
    for name, parameter in encoder.named_parameters():
        if config.rotary_bases:
            weight = modern_weight(name, take)
        else:
            is_longformer = source["model_type"] == "longformer"
            weight = take(library_name(name).replace("_global", "_global" * is_longformer))
        if name == "positions.weight":
            weight = weight[_first_position(source) :]
            weight = weight[torch.arange(config.max_tokens) % len(weight)]
        if weight.shape != parameter.shape:
            raise InputError(
                f"In {folder}, {name} has shape {tuple(weight.shape)}, but the configuration "
                f"needs {tuple(parameter.shape)}. Use the config.json that came with the weights."
            )
        state[name] = weight
    encoder.load_state_dict(state, assign=True)
    return encoder


def read_word_embeddings(folder: Path) -> Tensor:
    """The input embedding table, (vocabulary, width)."""
    if takes_our_attention(folder):
        return _take(_read_weights(folder), folder, library_name("words.weight"))
    return load_encoder(folder).words.weight.detach()


def _without_weights(config: EncoderConfig) -> PackedEncoder:
    with torch.device("meta"):
        return ModernEncoder(config) if config.rotary_bases else Encoder(config)


def _read_source(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {path} ({error}). Name a saved model's folder.") from None


def _first_position(source: dict[str, Any]) -> int:
    """RoBERTa and its descendants count positions from after the padding id."""
    return 0 if source["model_type"] == "bert" else source.get("pad_token_id", 1) + 1


def _read_weights(folder: Path) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    try:
        for file in weight_files(folder):
            is_safe = file.suffix == ".safetensors"
            weights |= load_file(file) if is_safe else torch.load(file, "cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        raise InputError(
            f"The weights in {folder} are damaged, or hold more than tensors. Download them again."
        ) from error
    return {_plain_name(name): weight for name, weight in weights.items()}


def _plain_name(name: str) -> str:
    name = re.sub(r"^(longformer|bert|roberta|model)\.", "", name)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _take(weights: dict[str, Tensor], folder: Path, name: str) -> Tensor:
    if name not in weights:
        raise InputError(f"The weights in {folder} lack {name}. Use a complete checkpoint.")
    # A copy, as a tensor may be mapped from the file, or serve as both local and global.
    return weights[name].to(torch.float32, copy=True, memory_format=torch.contiguous_format)
