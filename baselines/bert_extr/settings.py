"""BERT-Extr's settings."""

from typing import Literal

from pydantic import Field

from harness.models.settings import EncoderSettings


class BertExtrSettings(EncoderSettings):
    batch: int = Field(4, ge=1)  # about 32 candidates
    steps: int | None = Field(215_000, ge=2)
    rate: float = Field(2e-5, gt=0)
    warmup_steps: int = Field(21_500, ge=0)
    decay: Literal["none", "linear", "inverse-root"] = "linear"
    validate_every: int = Field(10_000, ge=1)
    validation_documents: int | None = Field(2000, ge=1)
    max_tokens: int = Field(64, ge=8, le=512)
    """The wordpieces of a candidate, with its CLS and SEPs."""
    max_sentences: int = Field(200, ge=1, le=5000)
    """The sentences read. Later ones cannot be chosen."""
    paired_sentences: int = Field(30, ge=0, le=100)
    """Pairs are formed among this many first sentences."""
    relevance: float = Field(0.6, ge=0, le=1)
    """MMR's weight on a candidate's probability. The rest is on its overlap with the summary."""
    summary_words: int = Field(100, ge=1)
    """MMR stops once the summary has this many words."""
