"""The settings that systems on a pretrained encoder share. Defaults are the `paper` scale's."""

from pydantic import Field

from harness.training.settings import TrainingSettings

SMALL_ENCODER = "google/bert_uncased_L-2_H-128_A-2"


class EncoderSettings(TrainingSettings):
    encoder: str = "google-bert/bert-base-uncased"
    """The pretrained encoder: a Hub name or a local folder."""
    encoder_layers: int | None = Field(None, ge=1)
    """Keep only so many of the encoder's first layers."""
    attention_dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on the encoder's attention weights. Above 0, CUDA trains without the fused kernel."""
    checkpointing: bool = False
    """Recompute each encoder layer in the backward pass, to save memory."""


class TaggerSettings(EncoderSettings):
    depth: int = Field(2, ge=0, le=48)
    """The document encoder's layers."""
    heads: int = Field(8, ge=1)
    """The document encoder's attention heads."""
    ffn: int = Field(2048, ge=1)
    """The inner size of the document encoder's feed-forward networks."""
