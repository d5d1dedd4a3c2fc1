"""One prepared split in the cache, with the columns that systems add to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa

from harness.core.digest import digest
from harness.core.documents import COMBINED, Documents
from harness.core.files import build_once
from harness.core.progress import Advance, Listener
from harness.data.prepare import map_table, write_tables
from harness.data.vocabulary import Vocabulary
from harness.metrics import rouge

TABLE = "table.arrow"


@dataclass(frozen=True)
class Split:
    """Small enough to send to another process, which maps the same files."""

    name: str
    folders: tuple[Path, ...]  # the documents, then each added column
    profile: str  # that made its words
    corpus: str = COMBINED  # or one `source` alone

    @cached_property
    def key(self) -> str:
        """Of its text, so that another file or release that gives the same text keeps the key."""
        return digest(self.open().digest, self.profile)

    def open(self) -> Documents:
        tables = [map_table(folder / TABLE) for folder in self.folders]
        columns = {name: table[name] for table in tables for name in table.column_names}
        return Documents(pa.table(columns)).of_subset(self.corpus)

    def of_corpus(self, corpus: str) -> Self:
        return replace(self, corpus=corpus)

    def with_oracle(self, count: int, listener: Listener) -> Self:
        def oracle(documents: Documents) -> pa.Array:
            picks = rouge.greedy_oracle(documents.words, documents.reference_words, count)
            rows = [[pick for pick in row if pick >= 0] for row in picks.tolist()]
            return pa.array(rows, pa.list_(pa.int32()))

        return self._with("oracle", count, oracle, listener)

    def with_subwords(self, vocabulary: Vocabulary, listener: Listener) -> Self:
        return self._with("subwords", vocabulary.key, vocabulary.encode, listener)

    def _with(
        self, column: str, key: object, compute: Callable[[Documents], pa.Array], listener: Listener
    ) -> Self:
        base = self.folders[0]

        def build(folder: Path) -> None:
            documents = Documents(map_table(base / TABLE))
            tables = (pa.table({column: compute(batch)}) for batch in documents.batches(1000))
            task = f"Adding {column} to {self.name}"
            write_tables(
                folder / TABLE, tables, lambda n: listener(Advance(task, n, len(documents)))
            )

        name = f"{column}-{digest(base.name, key)}"
        return replace(self, folders=(*self.folders, build_once(base.with_name(name), build)))
