"""The settings of the trainer. Defaults are those of the `paper` scale."""

from typing import Literal

from pydantic import Field

from harness.core.settings import LONGEST, USUAL_LENGTH, SystemSettings


class HardwareSettings(SystemSettings):
    token_budget: int | None = Field(None, ge=1)
    """The most tokens in a forward pass; by default 65,536 on CUDA and 8,192 on a CPU."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` is bf16 where the hardware has it, unless work on a CPU is too small to gain."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is CUDA where there is a GPU."""


class TrainingSettings(HardwareSettings):
    batch: int = Field(64, ge=1)
    """Documents in a step, reached by accumulation."""
    epochs: float = Field(3.0, gt=0)
    """The most passes over the training documents."""
    steps: int | None = Field(None, ge=2)
    """The most steps. Where `epochs` allows fewer, the whole schedule shrinks in proportion."""
    balanced: bool = False
    """Draw from each `source` as often as the validation split has it, repeating the scarce."""
    rate: float = Field(1e-3, gt=0)
    """The learning rate."""
    warmup_steps: int = Field(100, ge=0)
    """Steps over which the rate rises at the start of each phase."""
    decay: Literal["none", "linear", "inverse-root"] = "none"
    """How the rate falls after the warm-up."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's decay, on matrices only."""
    clip: float = Field(1.0, gt=0)
    """The largest gradient norm."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The dropout rate."""
    label_sentences: int = Field(USUAL_LENGTH, ge=1, le=LONGEST)
    """The most sentences in the oracle's labels, and in the summaries that training scores."""
    validate_every: int = Field(500, ge=1)
    """Steps between validations."""
    validation_documents: int | None = Field(None, ge=1)
    """Validate on a seeded sample of this size instead of the whole split."""
    patience: int = Field(10, ge=1)
    """Stop after this many validations with no gain in the last phase."""
