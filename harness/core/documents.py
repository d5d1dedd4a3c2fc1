"""Prepared documents: a view of a memory-mapped Arrow table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from harness.core.digest import digest
from harness.core.tokens import References, Tokens

_ANSWERS = ("references", "reference_words", "oracle", "content")
COMBINED = "combined"  # all the documents, whatever their `source`


def content_of(id: str, source: str, sentences: list[str], references: list[list[str]]) -> str:
    """The digest of one document."""
    texts = [id, source, *map("\n".join, (sentences, *references))]
    return xxhash.xxh3_64_hexdigest("\n\n".join(texts).encode(errors="replace"))


@dataclass(frozen=True)
class Documents:
    """Reading a column copies it into memory, so take a batch of a large corpus first."""

    table: pa.Table

    def __len__(self) -> int:
        return self.table.num_rows

    @cached_property
    def ids(self) -> list[str]:
        return self.table["id"].to_pylist()

    @cached_property
    def sentences(self) -> list[list[str]]:
        return self.table["sentences"].to_pylist()

    @cached_property
    def sentence_counts(self) -> NDArray[np.int64]:
        return pc.list_value_length(self.table["sentences"]).to_numpy().astype(np.int64)

    @cached_property
    def words(self) -> Tokens:
        """Stemmed ROUGE tokens. A sentence of punctuation alone has none."""
        return self._tokens("words")

    @cached_property
    def subwords(self) -> Tokens:
        """The ids of the system's tokenizer, without special tokens and without truncation."""
        return self._tokens("subwords")

    @cached_property
    def references(self) -> list[list[list[str]]]:
        """One or more for each document, each a list of sentences."""
        return self.table["references"].to_pylist()

    @cached_property
    def reference_words(self) -> References:
        return References.from_arrow(self.table["reference_words"].combine_chunks())

    @cached_property
    def oracle(self) -> list[list[int]]:
        """The greedy oracle's sentences, in the order that it chose them."""
        return self.table["oracle"].to_pylist()

    @cached_property
    def digest(self) -> str:
        """Of the text, whatever file and form it came in."""
        if "content" in self.table.column_names:
            return digest(self.table["content"].to_pylist())
        columns = (self.table[name].to_pylist() for name in ("id", "source"))
        return digest([*map(content_of, *columns, self.sentences, self.references)])

    def rows_of(self, subset: str) -> list[int]:
        sources = self.table["source"].to_pylist()
        return [row for row, source in enumerate(sources) if subset in (COMBINED, source)]

    def of_subset(self, subset: str) -> Self:
        return self if subset == COMBINED else self.take(self.rows_of(subset))

    def blind(self) -> Self:
        """The same documents with nothing that derives from a reference."""
        return type(self)(self.table.drop_columns([*set(_ANSWERS) & set(self.table.column_names)]))

    def take(self, rows: Iterable[int]) -> Self:
        # Slices of consecutive rows stay in the map; `Table.take` would copy the whole corpus.
        wanted = np.fromiter(rows, np.int64)
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) != 1) + 1)
        slices = [self.table.slice(run[0], len(run)) for run in runs if len(run)]
        return type(self)(pa.concat_tables(slices or [self.table.slice(0, 0)]))

    def batches(self, size: int) -> Iterator[Self]:
        return (type(self)(self.table.slice(start, size)) for start in range(0, len(self), size))

    def _tokens(self, column: str) -> Tokens:
        return Tokens.from_arrow(self.table[column].combine_chunks())
