"""Documents as short runs of whole sentences, which an encoder reads one by one.

Attention then costs little, and a pretrained encoder sees the lengths that it knows.

Shapes: d documents of at most s sentences, t tokens.
"""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.core.tokens import Tokens, offsets_of, places_in
from harness.models.encoder import EncoderConfig, Packed, pack
from harness.models.layers import sentence_grid


class Chunks(NamedTuple):
    packed: Packed  # with every row marked
    rows: Tensor  # (t,): each token's row, as the CLS and SEP of chunks lie between them
    cell_starts: Tensor  # (d x s,) into `rows`
    padding: Tensor  # (d, s)

    def sentence_means(self, states: Tensor) -> Tensor:
        """(rows, width) -> (d, s, width)"""
        means = F.embedding_bag(self.rows, states, self.cell_starts, mode="mean")
        return means.unflatten(0, self.padding.shape)


def cuts_of(sentence_starts: list[int], room: int) -> list[int]:
    """Where one document's chunks start, and its end. Only a sentence past `room` is divided."""
    cuts = sentence_starts[:1]
    while len(cuts) == 1 or cuts[-1] < sentence_starts[-1]:
        limit = cuts[-1] + room
        boundary = sentence_starts[bisect_right(sentence_starts, limit) - 1]
        cuts.append(boundary if boundary > cuts[-1] else min(limit, sentence_starts[-1]))
    return cuts


@dataclass(frozen=True)
class Chunker:
    config: EncoderConfig
    cls: int
    sep: int
    reach: int | None  # a sentence is read if it starts within so many tokens

    def tokens(self, subwords: Tokens) -> np.ndarray:
        starts, firsts = subwords.sentence_starts, subwords.document_starts[:-1]
        return starts[firsts + self.sentences_read(subwords)] - starts[firsts]

    def truncated(self, subwords: Tokens) -> np.ndarray:
        return self.sentences_read(subwords) < subwords.sentence_counts

    def sentences_read(self, subwords: Tokens) -> np.ndarray:
        if self.reach is None:
            return subwords.sentence_counts
        starts, firsts = subwords.sentence_starts, subwords.document_starts[:-1]
        read = np.searchsorted(starts, starts[firsts] + self.reach) - firsts
        return np.minimum(read, subwords.sentence_counts)

    def chunk(self, subwords: Tokens) -> Chunks:
        """All of them, so cut them to reach first."""
        starts, room = subwords.sentence_starts.tolist(), self.config.max_tokens - 2
        sizes = np.concatenate(
            [
                np.diff(cuts_of(starts[first : last + 1], room))
                for first, last in pairwise(subwords.document_starts.tolist())
            ]
        )
        bounds = offsets_of(sizes + 2)
        rows = np.repeat(bounds[:-1] + 1, sizes) + places_in(sizes)
        ids = np.full(bounds[-1], self.sep)
        ids[bounds[:-1]], ids[rows] = self.cls, subwords.ids
        packed = pack(np.split(ids, bounds[1:-1]), [*map(np.arange, sizes + 2)], self.config)

        padding = sentence_grid(subwords.sentence_counts).numpy() < 0
        lengths = np.zeros(padding.shape, np.int64)
        lengths[~padding] = subwords.sentence_lengths
        return Chunks(
            packed, *map(torch.from_numpy, (rows, offsets_of(lengths.ravel())[:-1], padding))
        )
