"""Words and sentences as the rows of flat matrices, and the groups that those rows form.

Rows are gathered with `F.embedding`: its gradient is summed in a fixed order, unlike indexing's.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.core.tokens import Tokens, offsets_of, places_in
from harness.models.layers import sentence_grid

_FEWEST_IN_BLOCK = 32  # each block has a fixed cost
_SHORTEST_IN_BLOCK = 0.7  # of the longest


def tokens_of(documents: Sequence[Sequence[np.ndarray]]) -> Tokens:
    sentences = [sentence for document in documents for sentence in document]
    return Tokens(
        np.concatenate([np.zeros(0, np.int64), *sentences]),
        offsets_of([len(sentence) for sentence in sentences]),
        offsets_of([len(document) for document in documents]),
    )


def exceeds(tokens: Tokens, sentences: int, length: int) -> np.ndarray:
    """For each document, whether it has more sentences than that, or a longer one."""
    longest = np.maximum.reduceat(tokens.sentence_lengths, tokens.document_starts[:-1])
    return (tokens.sentence_counts > sentences) | (longest > length)


class Groups(NamedTuple):
    """Consecutive rows taken together. Reductions are in fp32, and 0 for an empty group."""

    starts: Tensor  # (groups,)
    owners: Tensor  # (rows,)

    @classmethod
    def of(cls, sizes: np.ndarray) -> "Groups":
        owners = np.repeat(np.arange(len(sizes)), sizes)
        return cls(torch.from_numpy(offsets_of(sizes)[:-1]), torch.from_numpy(owners))

    def reduce(self, x: Tensor, mode: str) -> Tensor:
        """(rows, width) -> (groups, width), by "sum", "mean" or "max"."""
        rows = torch.arange(len(x), device=x.device)
        return F.embedding_bag(rows, x.float(), self.starts, mode=mode)

    def spread(self, x: Tensor) -> Tensor:
        """(groups, width) -> (rows, width)"""
        return F.embedding(self.owners, x)

    def softmax(self, x: Tensor) -> Tensor:
        """(rows, width), each column summing to 1 within a group."""
        weights = (x - self.spread(self.reduce(x.detach(), "max"))).exp()
        return weights / self.spread(self.reduce(weights, "sum"))


class Sequences(NamedTuple):
    """Groups whose order matters, arranged in blocks of like length for a layer that needs padding.

    Padding comes last in either direction of reading, so a recurrent layer needs no packing.
    """

    groups: Groups
    places: Tensor  # (rows,) in its sequence
    remaining: Tensor  # (rows,) to the end of its sequence, itself included
    lasts: Tensor  # (sequences,) its last row
    shapes: tuple[tuple[int, int], ...]  # each block's length and number of sequences
    padding: Tensor  # (cells,) of the blocks, flattened
    rows: Tensor  # (2, cells), read forwards and backwards
    cells: Tensor  # (2, rows)

    @classmethod
    def of(cls, lengths: np.ndarray) -> "Sequences":
        starts, places = offsets_of(lengths), places_in(lengths)
        waiting = np.argsort(-lengths, kind="stable")
        shapes, paddings, rows = [], [], []
        while len(waiting):
            longest = int(lengths[waiting[0]])
            alike = (lengths[waiting] >= _SHORTEST_IN_BLOCK * longest).sum()
            block, waiting = np.split(waiting, [max(alike, _FEWEST_IN_BLOCK)])
            steps = np.arange(longest)[:, None]
            within = np.minimum(steps, lengths[block] - 1)  # (longest, sequences)
            shapes.append((longest, len(block)))
            paddings.append((steps > within).ravel())
            both = np.stack([starts[block] + within, starts[block + 1] - 1 - within])
            rows.append(both.reshape(2, -1))
        padding, row = np.concatenate(paddings), np.concatenate(rows, 1)
        cell = np.empty((2, len(places)), np.int64)
        np.put_along_axis(cell, row[:, ~padding], np.flatnonzero(~padding)[None], 1)
        return cls(
            Groups.of(lengths),
            torch.from_numpy(places),
            torch.from_numpy(np.repeat(lengths, lengths) - places),
            torch.from_numpy(starts[1:] - 1),
            tuple(shapes),
            torch.from_numpy(padding),
            torch.from_numpy(row),
            torch.from_numpy(cell),
        )

    def apply(
        self, layer: Callable[[Tensor, Tensor], Tensor], x: Tensor, backwards: bool = False
    ) -> Tensor:
        """(rows, width) -> (rows, any). `layer` gets (length, sequences, width) and its padding."""
        sizes = [length * count for length, count in self.shapes]
        blocks = F.embedding(self.rows[int(backwards)], x).split(sizes)
        outputs = [
            layer(block.unflatten(0, shape), padding.view(shape)).flatten(0, 1)
            for block, padding, shape in zip(
                blocks, self.padding.split(sizes), self.shapes, strict=True
            )
        ]
        return F.embedding(self.cells[int(backwards)], torch.cat(outputs))


class Text(NamedTuple):
    """A batch of documents, in which no sentence is empty."""

    ids: Tensor  # (words,)
    words: Sequences  # in their sentences
    sentences: Sequences  # in their documents
    grid: Tensor  # (documents, most sentences): each sentence's row, or -1
    counts: tuple[int, ...]  # of sentences, on the host

    @classmethod
    def of(cls, tokens: Tokens) -> "Text":
        counts = tokens.sentence_counts
        return cls(
            torch.from_numpy(tokens.ids.astype(np.int64)),
            Sequences.of(tokens.sentence_lengths),
            Sequences.of(counts),
            sentence_grid(counts),
            tuple(counts.tolist()),
        )

    @property
    def padding(self) -> Tensor:
        return self.grid < 0

    def by_document(self, x: Tensor) -> Tensor:
        """(sentences, width) -> (documents, most sentences, width), padded with zeros."""
        return F.embedding(self.grid + 1, F.pad(x, (0, 0, 1, 0)))
