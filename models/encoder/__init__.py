"""Pretrained text encoders over packed documents."""

from harness.models.encoder.checkpoints import (
    blank_encoder,
    load_encoder,
    read_config,
    read_word_embeddings,
    takes_our_attention,
)
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.library import LibraryEncoder, to_library
from harness.models.encoder.model import Encoder, PackedEncoder
from harness.models.encoder.packing import Packed, pack

__all__ = [
    "Encoder",
    "EncoderConfig",
    "LibraryEncoder",
    "Packed",
    "PackedEncoder",
    "blank_encoder",
    "load_encoder",
    "pack",
    "read_config",
    "read_word_embeddings",
    "takes_our_attention",
    "to_library",
]
