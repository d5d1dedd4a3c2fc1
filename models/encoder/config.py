"""All that is needed to rebuild an encoder, its weights aside."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.core.settings import Settings

AttentionKind = Literal["global+local", "local", "all-global", "dense", "own"]
Window = Annotated[int, Field(ge=2, multiple_of=2)]


class EncoderConfig(Settings):
    """The default sizes are those of Longformer-base."""

    vocabulary: int = Field(50265, ge=2)
    """The number of token ids."""
    width: int = Field(768, ge=1)
    """The size of a token's state."""
    layers: int = Field(12, ge=1)
    """The number of layers."""
    heads: int = Field(12, ge=1)
    """The number of attention heads."""
    ffn: int = Field(3072, ge=1)
    """The inner size of the feed-forward network."""
    max_tokens: int = Field(4096, ge=1)
    """The most tokens in a document."""
    token_types: int = Field(1, ge=1)
    """The number of segment ids."""
    window: Window | tuple[Window, ...] = 512
    """The sliding window, half of it on each side: one for all layers, or one for each."""
    attention: AttentionKind = "global+local"
    """Which tokens see which. `own` is as the encoder was pretrained."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout on the embeddings and on each sublayer's output."""
    attention_dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on attention weights. Above 0, training cannot use the fused CUDA kernel."""
    checkpointing: bool = False
    """Recompute each layer in the backward pass, to save memory."""
    fused: bool = True
    """On CUDA, use FlexAttention and compiled layers where they pass their checks."""
    norm_epsilon: float = Field(1e-5, gt=0)
    """Added to the variance in layer normalisation."""
    extended: bool = False
    """The weights were pretrained with fewer positions, or without global attention."""
    architecture: str = ""
    """The `model_type` of the weights."""
    rotary_bases: tuple[float, ...] = ()
    """ModernBERT's, one for each layer."""
    library: str = ""
    """The `config.json` of an encoder that transformers computes."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        if len(self.windows) != self.layers:
            raise ValueError(f"give one window, or one for each of the {self.layers} layers")
        return self

    @property
    def windows(self) -> tuple[int, ...]:
        return (self.window,) * self.layers if isinstance(self.window, int) else self.window

    @property
    def has_global_tokens(self) -> bool:
        return self.attention in ("global+local", "all-global")
