"""Longformer, BERT and RoBERTa checkpoints in a local folder, as the Hub lays them out."""

import json
import pickle
import re
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from harness.core.errors import InputError
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.model import Encoder

_ARCHITECTURES = ("longformer", "bert", "roberta", "xlm-roberta", "camembert")
_EXTENDED_TOKENS = 4096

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
        for projection in ("query", "key", "value")
    },
    "feed_forward.output": "attention.output.dense",
    "feed_forward.attention_norm": "attention.output.LayerNorm",
    "feed_forward.expand": "intermediate.dense",
    "feed_forward.contract": "output.dense",
    "feed_forward.ffn_norm": "output.LayerNorm",
}


def library_name(name: str) -> str:
    """What transformers calls one of the encoder's parameters."""
    module, parameter = name.rsplit(".", 1)
    if module in _EMBEDDING_NAMES:
        return f"embeddings.{_EMBEDDING_NAMES[module]}.{parameter}"
    _, index, part = module.split(".", 2)
    return f"encoder.layer.{index}.{_LAYER_NAMES[part]}.{parameter}"


def read_config(folder: Path, **changes: Any) -> EncoderConfig:
    """A BERT or RoBERTa is extended to 4,096 tokens, unless `attention` is "dense".

    The dropout rates are the recipe's to choose, so the checkpoint's are not read.
    """
    source = _read_source(folder)
    is_longformer = source["model_type"] == "longformer"
    keeps_attention = is_longformer or changes.get("attention") == "dense"
    pretrained = source["max_position_embeddings"] - _first_position(source)
    values = {ours: source[theirs] for ours, theirs in CONFIG_NAMES.items()}
    values["norm_epsilon"] = source.get("layer_norm_eps", 1e-12)
    values["max_tokens"] = pretrained if keeps_attention else _EXTENDED_TOKENS
    if is_longformer:
        values["window"] = source.get("attention_window", 512)
    try:
        config = EncoderConfig(**values | changes)
    except ValidationError as error:
        problem = error.errors()[0]
        field = "".join(f"{name}: " for name in problem["loc"][:1])
        raise InputError(
            f"Bad setting for the encoder {folder}: {field}{problem['msg']}."
        ) from None
    extended = not keeps_attention or config.max_tokens > pretrained
    return config.model_copy(update={"extended": extended})


def load_encoder(folder: Path, **changes: Any) -> Encoder:
    """Extending follows Longformer's authors: positions tiled, local projections made global."""
    config, source = read_config(folder, **changes), _read_source(folder)
    weights = _read_weights(folder)
    with torch.device("meta"):
        encoder = Encoder(config)
    state = {}
    for name, parameter in encoder.named_parameters():
        theirs = library_name(name)
        if source["model_type"] != "longformer":
            theirs = theirs.replace("_global", "")
        weight = _take(weights, theirs, folder)
        if name == "positions.weight":
            weight = weight[_first_position(source) :]
            weight = weight[torch.arange(config.max_tokens) % len(weight)]
        if weight.shape != parameter.shape:
            raise InputError(
                f"In {folder}, {theirs} has shape {tuple(weight.shape)}, but the configuration "
                f"needs {tuple(parameter.shape)}. Use the config.json that came with the weights."
            )
        state[name] = weight
    encoder.load_state_dict(state, assign=True)
    return encoder


def read_word_embeddings(folder: Path) -> Tensor:
    """The input embedding table, (vocabulary, width)."""
    return _take(_read_weights(folder), library_name("words.weight"), folder)


def _read_source(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    try:
        source = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {path} ({error}). Name a saved model's folder.") from None
    supported = {
        "model_type": (source.get("model_type"), _ARCHITECTURES),
        "hidden_act": (source.get("hidden_act", "gelu"), ("gelu",)),
        "position_embedding_type": (
            source.get("position_embedding_type", "absolute"),
            ("absolute",),
        ),
        "is_decoder": (source.get("is_decoder", False), (False,)),
    }
    for key, (value, allowed) in supported.items():
        if value not in allowed:
            choices = " or ".join(map(repr, allowed))
            raise InputError(f"{path} has {key} {value!r}. Use an encoder with {choices}.")
    for key in (*CONFIG_NAMES.values(), "max_position_embeddings"):
        if not isinstance(source.get(key), int):
            raise InputError(f"{path} has no whole number for {key}. Save the model again.")
    return source


def _first_position(source: dict[str, Any]) -> int:
    """RoBERTa and its descendants count positions from after the padding id."""
    return 0 if source["model_type"] == "bert" else source.get("pad_token_id", 1) + 1


def _read_weights(folder: Path) -> dict[str, Tensor]:
    safe, pickled = folder / "model.safetensors", folder / "pytorch_model.bin"
    if not safe.exists() and not pickled.exists():
        raise InputError(f"{folder} has no weights. Add {safe.name} or {pickled.name}.")
    try:
        if safe.exists():
            weights = load_file(safe)
        else:
            weights = torch.load(pickled, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        raise InputError(
            f"The weights in {folder} are damaged, or hold more than tensors. Download them again."
        ) from error
    return {_modern_name(name): weight for name, weight in weights.items()}


def _modern_name(name: str) -> str:
    name = re.sub(r"^(longformer|bert|roberta)\.", "", name)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _take(weights: dict[str, Tensor], name: str, folder: Path) -> Tensor:
    if name not in weights:
        raise InputError(f"The weights in {folder} lack {name}. Use a complete checkpoint.")
    # A copy, as a tensor may be mapped from the file, or serve as both local and global.
    return weights[name].to(torch.float32, copy=True, memory_format=torch.contiguous_format)
