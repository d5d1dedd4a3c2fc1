"""Which keys each query sees: the one definition that every attention kernel follows."""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

TILE = 128
FEW_HEADS = 3  # with so few, the calls on a tile take longer than its products


class Spans(NamedTuple):
    """For each query, two half-open runs of key rows. Each bound ascends with the query."""

    local_start: Tensor
    local_end: Tensor
    global_start: Tensor
    global_end: Tensor


def sees(spans: Spans, query: Tensor, key: Tensor) -> Tensor:
    in_window = (spans.local_start[query] <= key) & (key < spans.local_end[query])
    is_its_global = (spans.global_start[query] <= key) & (key < spans.global_end[query])
    return in_window | is_its_global


class Tile(NamedTuple):
    """Consecutive queries, and the two runs that hold all their keys."""

    start: int
    end: int
    local_start: int
    local_end: int
    global_start: int
    global_end: int
    is_full: bool  # each of the queries sees each of the keys

    @property
    def keys(self) -> int:
        return self.local_end - self.local_start + self.global_end - self.global_start

    @property
    def pairs(self) -> int:
        return (self.end - self.start) * self.keys


class Pattern(NamedTuple):
    spans: Spans
    keys: int
    tiles: tuple[Tile, ...]
    whole_documents: int  # how many there are, if each has queries that all see just all of it

    @property
    def queries(self) -> int:
        return len(self.spans.local_start)


class Kernel(Protocol):
    """Attention under one pattern, set up once for all the layers that share it."""

    pattern: Pattern

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        """Each is (rows, heads, size). Scores are divided by the root of the size."""


def make_pattern(bounds: np.ndarray, documents: np.ndarray, keys: int, size: int = TILE) -> Pattern:
    """`bounds` is (4, queries), in the order of `Spans`; `documents` is each query's.

    A tile has up to `size` queries.
    """

    def tile(start: int, end: int) -> Tile:
        first, last = bounds[:, start].tolist(), bounds[:, end - 1].tolist()
        return Tile(start, end, first[0], last[1], first[2], last[3], is_full=first == last)

    # Short documents share a tile, as each tile has a fixed cost.
    tiles: list[Tile] = []
    for start, end in pairwise(np.flatnonzero(np.diff(documents, prepend=-1, append=-1)).tolist()):
        if tiles and (joined := tile(tiles[-1].start, end)).pairs <= TILE * TILE:
            tiles[-1] = joined
        else:
            tiles.extend(tile(*cut) for cut in pairwise([*range(start, end, size), end]))
    spans = Spans(*(torch.from_numpy(bound.astype(np.int32)) for bound in bounds))
    firsts = np.flatnonzero(np.diff(documents, prepend=-1))
    sizes = np.diff(firsts, append=len(documents))
    is_uniform = (bounds[:2] == np.repeat(bounds[:2, firsts], sizes, 1)).all()
    edges = [*bounds[0, firsts], keys] == [0, *bounds[1, firsts]]
    is_whole = is_uniform and edges and (bounds[2] == bounds[3]).all()
    return Pattern(spans, keys, tuple(tiles), len(firsts) * bool(is_whole))
