"""Portable attention: plain products over one tile of queries at a time.

The backward pass computes each tile's weights again, so no score outlives its tile.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from harness.models.encoder.pattern import Pattern, Tile, sees
from harness.models.fast_cpu import dropout_noise, is_emulated


class Tiled:
    """A `Kernel` that also takes keys and values of a single head, shared by the queries' heads."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.pairs = sum(tile.pairs for tile in pattern.tiles)

    @cached_property
    def masks(self) -> list[Tensor | None]:
        return [None if tile.is_full else self._mask(tile) for tile in self.pattern.tiles]

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        seed = int(torch.randint(2**62, ())) if dropout else 0
        dtype = torch.float32 if is_emulated(q) else q.dtype
        with torch.autocast(q.device.type, enabled=False):
            output = _Attend.apply(q.to(dtype), k.to(dtype), v.to(dtype), self, dropout, seed)
        return output.to(q.dtype)

    def _mask(self, tile: Tile) -> Tensor:
        spans = self.pattern.spans
        rows = torch.arange(self.pattern.keys, dtype=torch.int32, device=spans.local_end.device)
        queries = torch.arange(tile.start, tile.end, device=rows.device)
        seen = sees(spans, queries[:, None], torch.cat(_runs(rows, tile)))
        return torch.where(seen, 0.0, -torch.inf)[:, None]  # (queries, 1, keys)

    def weights(
        self, q: Tensor, k: Tensor, dropout: float, seed: int
    ) -> Iterator[tuple[Tile, Tensor, Tensor, Tensor, Tensor | None]]:
        """Each tile with its scaled queries, its keys, their softmax and its dropout noise."""
        generator = torch.Generator(q.device).manual_seed(seed) if dropout else None
        for tile, mask in zip(self.pattern.tiles, self.masks, strict=True):
            queries = _queries(q, tile, k.shape[1]) * q.shape[2] ** -0.5
            keys = _keys(k, tile)
            scores = queries @ keys.mT  # (key heads, queries x heads that share them, keys)
            if mask is not None:
                scores.unflatten(1, (len(mask), -1)).add_(mask)
            weights = torch.softmax(scores, -1, out=scores)
            noise = dropout_noise(weights, dropout, generator) if dropout else None
            yield tile, queries, keys, weights, noise


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, q: Tensor, k: Tensor, v: Tensor, kernel: Tiled, dropout: float, seed: int
    ) -> Tensor:
        ctx.save_for_backward(q, k, v)
        ctx.kernel, ctx.dropout, ctx.seed = kernel, dropout, seed
        output = q.new_empty(q.shape)
        for tile, _, _, weights, noise in kernel.weights(q, k, dropout, seed):
            kept = weights if noise is None else weights.mul_(noise)
            _put_queries(output, tile, kept @ _keys(v, tile))
        return output

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v = ctx.saved_tensors
        d_q = q.new_empty(q.shape)
        # Many tiles add to a key's gradient, which bf16 would round each time.
        sums = torch.promote_types(q.dtype, torch.float32)
        d_k, d_v = k.new_zeros(k.shape, dtype=sums), v.new_zeros(v.shape, dtype=sums)
        with torch.autocast(q.device.type, enabled=False):
            for tile, queries, keys, weights, noise in ctx.kernel.weights(
                q, k, ctx.dropout, ctx.seed
            ):
                d_tile = _queries(d_output, tile, k.shape[1])
                d_weights, kept = d_tile @ _keys(v, tile).mT, weights
                if noise is not None:
                    d_weights, kept = d_weights.mul_(noise), noise.mul_(weights)
                _add_to_keys(d_v, tile, kept.mT @ d_tile)
                d_scores = torch._softmax_backward_data(d_weights, weights, -1, weights.dtype)
                _put_queries(d_q, tile, (d_scores @ keys).mul_(q.shape[2] ** -0.5))
                _add_to_keys(d_k, tile, d_scores.mT @ queries)
        return d_q, d_k, d_v, None, None, None


def _runs(rows: Tensor, tile: Tile) -> list[Tensor]:
    return [rows[tile.local_start : tile.local_end], rows[tile.global_start : tile.global_end]]


def _keys(rows: Tensor, tile: Tile) -> Tensor:
    """(all keys, heads, size) -> (heads, the tile's keys, size)"""
    runs = [run for run in _runs(rows, tile) if len(run)]
    return (torch.cat(runs) if len(runs) > 1 else runs[0]).transpose(0, 1)


def _add_to_keys(rows: Tensor, tile: Tile, values: Tensor) -> None:
    local, global_ = _runs(rows, tile)
    local += values[:, : len(local)].transpose(0, 1)
    global_ += values[:, len(local) :].transpose(0, 1)


def _queries(rows: Tensor, tile: Tile, key_heads: int) -> Tensor:
    """(all queries, heads, size) -> (key heads, the tile's queries x heads per key head, size)"""
    return rows[tile.start : tile.end].reshape(-1, key_heads, rows.shape[2]).transpose(0, 1)


def _put_queries(rows: Tensor, tile: Tile, values: Tensor) -> None:
    _queries(rows, tile, len(values)).copy_(values)
