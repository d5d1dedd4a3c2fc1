"""Attention on a CPU within short documents of like length, padded into one batch of products.

Shapes: n rows, c documents of at most w tokens, h heads of size s.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.models.encoder.pattern import Pattern
from harness.models.encoder.tiled import Tiled
from harness.models.fast_cpu import is_emulated, usual_size

LONGEST = 256  # beyond it, tiles are as fast and keep no weights
_GROUP = 64  # matrices in a product, so that their scores stay in the cache


class _Places(NamedTuple):
    rows: Tensor  # (c x h x w,) into (n x h,)
    slots: Tensor  # (n x h,): the way back
    padding: Tensor  # the slots that hold no row of their own
    bias: Tensor  # (c x h, 1, w), -inf for padding


class Stacked:
    """A `Kernel` for a pattern in which every row sees just its whole document."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self._places: dict[int, _Places] = {}  # by the number of heads

    @staticmethod
    def suits(pattern: Pattern) -> bool:
        return pattern.whole_documents > 0 and pattern.queries == pattern.keys

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        if dropout or is_emulated(q):
            return Tiled(self.pattern)(q, k, v, dropout)
        _, heads, size = q.shape
        if heads not in self._places:
            self._places[heads] = self._find_places(heads)
        rows, slots, padding, bias = self._places[heads]
        stacks = [
            _Moved.apply(x.reshape(-1, size), rows, slots, None).view(len(bias), -1, size)
            for x in (q, k, v)
        ]
        groups = zip(*(each.split(_GROUP) for each in (*stacks, bias.to(q.dtype))), strict=True)
        outputs = [
            torch.baddbmm(hidden, queries, keys.mT, alpha=size**-0.5).softmax(-1) @ values
            for queries, keys, values, hidden in groups
        ]
        return _Moved.apply(torch.cat(outputs).view(-1, size), slots, rows, padding).view(q.shape)

    def _find_places(self, heads: int) -> _Places:
        starts, lengths = np.unique(self.pattern.spans.local_start.numpy(), return_counts=True)
        places = np.arange(usual_size(int(lengths.max())))
        present = (places < lengths[:, None]).repeat(heads, 0)  # (c x h, w)
        firsts = (starts[:, None] * heads + np.arange(heads)).reshape(-1, 1)
        rows = firsts + places * heads * present
        slots = np.empty(present.sum(), np.int64)
        slots[rows[present]] = np.flatnonzero(present)
        bias = np.where(present, 0, -np.inf)[:, None]
        arrays = rows.ravel(), slots, np.flatnonzero(~present), bias
        return _Places(*map(torch.from_numpy, arrays))


class _Moved(torch.autograd.Function):
    """Rows in another order. Padding has no gradient, so the way back is a move too, not a sum."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, there: Tensor, back: Tensor, unused: Tensor | None) -> Tensor:
        ctx.back, ctx.unused = back, unused
        return x.index_select(0, there)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        moved = gradient.index_select(0, ctx.back)
        return (
            moved if ctx.unused is None else moved.index_fill_(0, ctx.unused, 0),
            None,
            None,
            None,
        )
