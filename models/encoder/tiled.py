"""Portable attention: plain products over one tile of queries at a time.

The backward pass computes each tile's weights again, so that memory stays linear, unless they are
few enough to keep.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.metrics.rouge.numbering import Ints, kernel
from harness.models.encoder.pattern import FEW_HEADS, Pattern, Tile, sees
from harness.models.fast_cpu import dropout_noise, is_emulated, usual_size

_KEPT_BYTES = 32 << 20  # in a layer, on a CPU; with many heads it would gain little
_BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}  # NumPy has no bf16


class _Weighed(NamedTuple):
    tile: Tile
    queries: Tensor  # (key heads, queries x heads that share them, size), scaled
    keys: Tensor  # (key heads, keys, size)
    weights: Tensor
    noise: Tensor | None  # of dropout


class Tiled:
    """A `Kernel` that also takes keys and values of a single head, shared by the queries' heads."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.pairs = sum(tile.pairs for tile in pattern.tiles)

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        seed = int(torch.randint(2**62, ())) if dropout else 0
        dtype = torch.float32 if is_emulated(q) else q.dtype
        size = self.pairs * q.shape[1] * dtype.itemsize
        is_small = q.shape[1] <= FEW_HEADS and size <= _KEPT_BYTES
        keeps = q.is_cpu and q.requires_grad and not dropout and is_small
        with torch.autocast(q.device.type, enabled=False):
            scaled = q.to(dtype) * q.shape[2] ** -0.5
            values = None if v is k else v.to(dtype)
            output = _Attend.apply(scaled, k.to(dtype), values, self, dropout, seed, keeps)
        return output.to(q.dtype)

    def weigh(
        self, q: Tensor, k: Tensor, dropout: float, seed: int, kept: list[Tensor] | None = None
    ) -> Iterator[_Weighed]:
        generator = torch.Generator(q.device).manual_seed(seed) if dropout else None
        for number, tile in enumerate(self.pattern.tiles):
            queries, keys = _queries(q, tile, k.shape[1]), _keys(k, tile)
            if kept:
                weights = kept[number]
            else:
                scores = torch.bmm(queries, keys.mT)
                if not tile.is_full or keys.shape[1] > tile.keys:
                    self._hide(scores, number, q.shape[1] // k.shape[1])
                weights = torch.softmax(scores, -1, out=scores)
            noise = dropout_noise(weights, dropout, generator) if dropout else None
            yield _Weighed(tile, queries, keys, weights, noise)

    def _hide(self, scores: Tensor, number: int, sharing: int) -> None:
        """Make the scores of unseen keys -inf."""
        if scores.is_cpu:
            bits = _BITS[scores.element_size()]
            lowest = scores.new_tensor(-torch.inf).view(bits).item()
            _fill_around(scores.view(bits).numpy(), self._places[number], sharing, lowest)
        else:
            unseen = self._unseen[number]
            scores.unflatten(1, (len(unseen), -1)).masked_fill_(unseen[:, None], -torch.inf)

    @cached_property
    def _places(self) -> list[Ints]:
        """For each tile, (queries, 4): their spans, as places among the tile's keys."""
        bounds = np.stack([bound.numpy() for bound in self.pattern.spans], 1).astype(np.int64)
        return [
            bounds[tile.start : tile.end]
            - np.repeat([tile.local_start, tile.global_end - tile.keys], 2)
            for tile in self.pattern.tiles
        ]

    @cached_property
    def _unseen(self) -> list[Tensor]:
        """For each tile, (queries, keys)."""
        spans = self.pattern.spans
        rows = torch.arange(self.pattern.keys, device=spans.local_end.device)
        return [
            ~sees(spans, rows[tile.start : tile.end, None], torch.cat(_key_runs(rows, tile)))
            for tile in self.pattern.tiles
        ]


@kernel
def _fill_around(scores: Ints, runs: Ints, sharing: int, value: int) -> None:
    """It touches only what is hidden, where a mask would be built and added in full."""
    for head in range(len(scores)):
        for row in range(len(runs) * sharing):
            line, run = scores[head, row], runs[row // sharing]
            line[: run[0]] = value
            line[run[1] : run[2]] = value
            line[run[3] :] = value


class _Attend(torch.autograd.Function):
    """Where `v` is None, the keys are the values too."""

    @staticmethod
    def forward(
        ctx: Any,
        q: Tensor,
        k: Tensor,
        v: Tensor | None,
        kernel: Tiled,
        dropout: float,
        seed: int,
        keeps: bool,
    ) -> Tensor:
        ctx.kernel, ctx.dropout, ctx.seed = kernel, dropout, seed
        output, kept = q.new_empty(q.shape), []
        for tile, _, keys, weights, noise in kernel.weigh(q, k, dropout, seed):
            kept += [weights] * keeps
            dropped = weights if noise is None else weights.mul_(noise)
            _put_queries(output, tile, torch.bmm(dropped, keys if v is None else _keys(v, tile)))
        ctx.save_for_backward(q, k, v, *kept)
        return output

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, *kept = ctx.saved_tensors
        d_q = q.new_empty(q.shape)
        # Many tiles add to a key's gradient, which bf16 would round each time.
        sums = torch.promote_types(q.dtype, torch.float32)
        d_k = k.new_zeros(k.shape, dtype=sums)
        d_v = d_k if v is None else v.new_zeros(v.shape, dtype=sums)
        tiles = ctx.kernel.weigh(q, k, ctx.dropout, ctx.seed, kept)
        with torch.autocast(q.device.type, enabled=False):
            for tile, queries, keys, weights, noise in tiles:
                d_tile = _queries(d_output, tile, k.shape[1])
                values = keys if v is None else _keys(v, tile)
                d_weights, dropped = torch.bmm(d_tile, values.mT), weights
                if noise is not None:
                    d_weights, dropped = d_weights.mul_(noise), noise.mul_(weights)
                _add_to_keys(d_v, tile, torch.bmm(dropped.mT, d_tile))
                d_scores = torch._softmax_backward_data(d_weights, weights, -1, weights.dtype)
                _put_queries(d_q, tile, torch.bmm(d_scores, keys))
                _add_to_keys(d_k, tile, torch.bmm(d_scores.mT, queries))
        return d_q, d_k, None if v is None else d_v, None, None, None, None


def _key_runs(rows: Tensor, tile: Tile) -> list[Tensor]:
    return [rows[tile.local_start : tile.local_end], rows[tile.global_start : tile.global_end]]


def _joined(runs: list[Tensor]) -> Tensor:
    """(rows, heads, size) -> (heads, rows, size). For oneDNN, zeros fill it to a usual size."""
    runs, like = [run.transpose(0, 1) for run in runs if run.shape[0]], runs[0]
    if like.is_cpu and like.dtype == torch.bfloat16:
        count = sum(run.shape[1] for run in runs)
        if missing := usual_size(count) - count:
            runs.append(like.new_zeros(like.shape[1], missing, like.shape[2]))
    return torch.cat(runs, 1) if len(runs) > 1 else runs[0]


def _keys(rows: Tensor, tile: Tile) -> Tensor:
    return _joined(_key_runs(rows, tile))


def _add_to_keys(rows: Tensor, tile: Tile, values: Tensor) -> None:
    local, global_ = _key_runs(rows, tile)
    values = values.transpose(0, 1)
    local += values[: local.shape[0]]
    global_ += values[local.shape[0] : tile.keys]


def _query_rows(rows: Tensor, tile: Tile, key_heads: int) -> Tensor:
    """(all queries, heads, size) -> (the tile's queries x heads per key head, key heads, size)"""
    return rows[tile.start : tile.end].reshape(-1, key_heads, rows.shape[2])


def _queries(rows: Tensor, tile: Tile, key_heads: int) -> Tensor:
    return _joined([_query_rows(rows, tile, key_heads)])


def _put_queries(rows: Tensor, tile: Tile, values: Tensor) -> None:
    place = _query_rows(rows, tile, values.shape[0])
    place.copy_(values.transpose(0, 1)[: place.shape[0]])
