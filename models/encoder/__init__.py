"""A Longformer, BERT or RoBERTa encoder over packed documents."""

from harness.models.encoder.checkpoints import load_encoder, read_config, read_word_embeddings
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.library import LibraryEncoder, to_library
from harness.models.encoder.model import Encoder
from harness.models.encoder.packing import Packed, pack

__all__ = [
    "Encoder",
    "EncoderConfig",
    "LibraryEncoder",
    "Packed",
    "load_encoder",
    "pack",
    "read_config",
    "read_word_embeddings",
    "to_library",
]
