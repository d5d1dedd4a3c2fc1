"""Long-Trans-Plus's settings. Defaults are the `paper` scale's."""

from typing import ClassVar, Literal

from pydantic import Field

from harness.core.settings import SummaryLength
from harness.models.encoder.config import AttentionKind
from harness.models.long_trans_extr import LongTransExtrSettings


class LongTransPlusSettings(LongTransExtrSettings):
    formerly: ClassVar = {
        **{"chunk": None, "search": False, "bigram_weight": 1.0, "attention": "global+local"},
        **{"encoder": "allenai/longformer-base-4096", "frozen_steps": 1000, "frozen_words": False},
        **{"depth": 2, "decay": "none"},
    }

    encoder: str = "answerdotai/ModernBERT-base"
    """A Hub name or a local folder."""
    attention: AttentionKind = "own"
    """Which tokens of a chunk see which. `own` is as the encoder was pretrained."""
    max_tokens: int = Field(4096, ge=16, le=16_384)
    """No chunk is longer. With `overflow=truncate`, no sentence that starts later is read."""
    chunk: int | None = Field(4096, ge=16, le=16_384)
    """The most tokens in a chunk of whole sentences. With none, it reads as `long-trans-extr`."""
    frozen_steps: int = Field(0, ge=0)
    """The first steps, in which the encoder does not train."""
    frozen_words: bool = True
    depth: int = Field(1, ge=0, le=48)
    decay: Literal["none", "linear", "inverse-root"] = "linear"
    sentences: SummaryLength = 8
    least_score: float | None = 0.0
    head_rate: float = Field(1e-3, gt=0)
    """The n-gram head's learning rate, where the phase's is lower."""
    units: int = Field(128, ge=1)
    """The width of the n-gram head."""
    buckets: int = Field(2**17, ge=1, le=2**22)
    """The rows of the table of word vectors, which words are hashed into."""
    bigrams: bool = True
    """Predict bigrams as well as words."""
    bigram_weight: float = Field(0.5, ge=0)
    """What a bigram counts for in an extract, where a word counts 1. More favours ROUGE-2."""
    priced: bool = True
    """Charge a sentence for its words, as F1 does. Otherwise only recall counts."""
    sequential: bool = True
    """Score a sentence by what it adds to those already chosen. Otherwise each stands alone."""
    search: bool = True
    """Drop and swap sentences too, where the last two hold. Otherwise each pick is final."""
