"""Layers that several systems share."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from harness.core.errors import InputError

_PRIOR_LOGIT = -2.3  # about one sentence in eleven is the oracle's


def sentence_grid(counts: Sequence[int] | np.ndarray) -> Tensor:
    """(documents, sentences): each sentence's row in a flat list of them, and -1 for padding."""
    present = np.arange(max(counts)) < np.asarray(counts)[:, None]
    return torch.from_numpy(np.where(present, present.cumsum().reshape(present.shape) - 1, -1))


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """(length, width), as in Vaswani et al. (2017)."""
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10_000) / width))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]


class Transformer(nn.Module):
    """Sinusoidal positions and self-attention layers over padded sequences of vectors."""

    def __init__(
        self,
        width: int,
        depth: int,
        heads: int,
        ffn: int,
        dropout: float,
        pre_norm: bool = False,
        causal: bool = False,
    ) -> None:
        super().__init__()
        self.causal = causal
        if depth and width % heads:
            raise InputError(f"The width {width} is no multiple of heads={heads}. Change `heads`.")
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, heads, ffn, dropout, "gelu", batch_first=True, norm_first=pre_norm
            )
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width) if pre_norm else nn.Identity()

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        """x: (sequences, length, width); padding: (sequences, length), True where absent."""
        x = x + sinusoids(x.shape[1], x.shape[2], x.device)
        later = padding.new_ones(x.shape[1], x.shape[1]).triu(1) if self.causal else None
        for layer in self.layers:
            x = layer(x, later, padding)
        return self.norm(x)


class Classifier(nn.Linear):
    """A logit for each sentence, in fp32: bf16 would make ties of close scores."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)
        nn.init.constant_(self.bias, _PRIOR_LOGIT)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:  # type: ignore[override]
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x.float()).squeeze(-1).masked_fill(padding, -torch.inf)
