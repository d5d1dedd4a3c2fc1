"""A Longformer, BERT or RoBERTa encoder over packed documents."""

from models.encoder.checkpoints import load_encoder, read_config, read_word_embeddings
from models.encoder.config import EncoderConfig
from models.encoder.library import LibraryEncoder, to_library
from models.encoder.model import Encoder
from models.encoder.packing import Packed, pack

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
