"""Documents of sentences of integer tokens, as three flat arrays that kernels can walk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Offsets = NDArray[np.int64]


def offsets_of(lengths: Sequence[int] | NDArray[Any]) -> Offsets:
    """Where each of a row of runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def places_in(lengths: NDArray[Any]) -> Offsets:
    """For runs of these lengths laid end to end, each element's place in its own."""
    return np.arange(lengths.sum()) - np.repeat(offsets_of(lengths)[:-1], lengths)


@dataclass(frozen=True)
class Tokens:
    """The layout of an Arrow list of lists. Both offset arrays start at 0."""

    ids: NDArray[Any]
    sentence_starts: Offsets  # (sentences + 1,) into `ids`
    document_starts: Offsets  # (documents + 1,) into `sentence_starts`

    def __len__(self) -> int:
        return len(self.document_starts) - 1

    def __iter__(self) -> Iterator[list[NDArray[Any]]]:
        return (self[document] for document in range(len(self)))

    def __getitem__(self, document: int) -> list[NDArray[Any]]:
        """One document's sentences."""
        first, last = self.document_starts[document : document + 2]
        bounds = self.sentence_starts[first : last + 1].tolist()
        return [self.ids[start:end] for start, end in pairwise(bounds)]

    @property
    def sentence_counts(self) -> Offsets:
        return np.diff(self.document_starts)

    @property
    def sentence_lengths(self) -> Offsets:
        return np.diff(self.sentence_starts)

    @property
    def document_lengths(self) -> Offsets:
        return np.diff(self.sentence_starts[self.document_starts])

    def first_sentences(self, counts: NDArray[Any]) -> Self:
        """So many of each document's."""
        kept = places_in(self.sentence_counts) < np.repeat(counts, self.sentence_counts)
        lengths = self.sentence_lengths
        ids = self.ids[np.repeat(kept, lengths)]
        return type(self)(ids, offsets_of(lengths[kept]), offsets_of(counts))

    @classmethod
    def from_lists(cls, documents: Sequence[Sequence[Sequence[int]]]) -> Self:
        return cls.from_arrow(pa.array(documents, pa.large_list(pa.large_list(pa.int64()))))

    @classmethod
    def from_arrow(cls, documents: pa.Array) -> Self:
        sentences = documents.flatten()
        return cls(sentences.flatten().to_numpy(), _offsets(sentences), _offsets(documents))

    def to_arrow(self) -> pa.Array:
        sentences = pa.LargeListArray.from_arrays(self.sentence_starts, self.ids)
        return pa.LargeListArray.from_arrays(self.document_starts, sentences)


@dataclass(frozen=True)
class References:
    """One or more references for each document."""

    tokens: Tokens  # with a reference in the place of a document
    starts: Offsets  # (documents + 1,) into `tokens`

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> Offsets:
        return np.diff(self.starts)

    @classmethod
    def of(cls, references: "Tokens | References") -> "References":
        if isinstance(references, References):
            return references
        return cls(references, np.arange(len(references) + 1))

    @classmethod
    def from_arrow(cls, documents: pa.Array) -> Self:
        return cls(Tokens.from_arrow(documents.flatten()), _offsets(documents))

    def to_arrow(self) -> pa.Array:
        return pa.LargeListArray.from_arrays(self.starts, self.tokens.to_arrow())


def _offsets(lists: pa.Array) -> Offsets:
    offsets = lists.offsets.to_numpy().astype(np.int64)
    return offsets - offsets[0]
