"""A run folder read for reporting: each system's seeds together, with their per-document scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness import statistics
from harness.errors import InputError
from harness.folder import RunFolder
from harness.results import METRICS, Result
from reports import published
from reports.model import Table

METRIC_NAMES = ("ROUGE-1", "ROUGE-2", "ROUGE-L")


@dataclass
class Entry:
    """One system on one corpus, over all its seeds."""

    results: list[Result]
    folder: RunFolder

    @property
    def first(self) -> Result:
        """The first seed that finished, or failing that the first."""
        return (self.done or self.results)[0]

    @property
    def name(self) -> str:
        return self.first.system

    @property
    def done(self) -> list[Result]:
        return [result for result in self.results if result.status == "done"]

    @cached_property
    def predictions(self) -> list[pa.Table]:
        """By seed. Only the first seed's summaries are ever shown, so the others' are let go."""
        first, *others = self.done
        rest = (self.folder.predictions(result).drop_columns("sentences") for result in others)
        return [self.folder.predictions(first), *rest]

    @cached_property
    def scores(self) -> statistics.Floats:
        """Shape (seeds, documents, metrics)."""
        return np.array(
            [np.column_stack([numbers(table, m) for m in METRICS]) for table in self.predictions],
            dtype=np.float64,
        )

    def mean(self, figure: Callable[[Result], float | None]) -> float | None:
        """A figure's mean over the seeds that have it."""
        values = [value for value in map(figure, self.done) if value is not None]
        return fmean(values) if values else None

    def shares_seeds(self, other: "Entry") -> bool:
        """Variants of one system start from the same random state, or from the same training."""
        seeds = [[result.seed for result in entry.done] for entry in (self, other)]
        return self.first.base == other.first.base and seeds[0] == seeds[1]

    def minus(self, other: "Entry") -> statistics.Difference:
        return statistics.paired_difference(self.scores, other.scores, self.shares_seeds(other))


def numbers(table: pa.Table, column: str) -> statistics.Floats:
    # Arrow's own conversion to NumPy would import pandas.
    return np.array(table[column].to_pylist(), dtype=np.float64)


@dataclass
class Corpus:
    """Every system on one corpus's test documents."""

    name: str
    label: str
    documents: pa.Table
    entries: dict[str, Entry]

    @cached_property
    def finished(self) -> dict[str, Entry]:
        finished = {name: entry for name, entry in self.entries.items() if entry.done}
        ids = self.documents["id"]
        for name, entry in finished.items():
            if not all(table["id"].equals(ids) for table in entry.predictions):
                raise InputError(
                    f"The stored predictions of {name!r} on {self.name} are not for this run's "
                    "test documents. Repeat the run into a new folder."
                )
        return finished

    @cached_property
    def competitors(self) -> dict[str, Entry]:
        """The oracle reads the reference, so it is a bound and does not compete."""
        return {n: e for n, e in self.finished.items() if e.first.base != published.ORACLE}

    @cached_property
    def estimates(self) -> dict[str, statistics.Estimate]:
        found = statistics.estimates([entry.scores for entry in self.finished.values()])
        return dict(zip(self.finished, found, strict=True))

    @cached_property
    def p_values(self) -> dict[frozenset[str], statistics.Floats]:
        return statistics.all_pairs(
            {name: entry.scores for name, entry in self.competitors.items()},
            lambda a, b: self.entries[a].shares_seeds(self.entries[b]),
        )

    @property
    def lead(self) -> str:
        """The first sentences at the others' length, where that was run."""
        return "lead" if "lead" in self.finished else published.LEAD

    def best(self, metric: int = 0) -> str | None:
        return max(self.competitors, key=lambda n: self.estimates[n].mean[metric], default=None)

    def in_order(self, also: Iterable[str] = ()) -> list[str]:
        """The paper's order, with each system above its variants, then others, then the oracle."""
        known = ["random", *(name for name in published.COMBINED if name != published.ORACLE)]
        known.insert(known.index(published.LEAD) + 1, "lead")

        def place(name: str) -> tuple[int, str, bool]:
            base = self.entries[name].first.base if name in self.entries else name
            rank = known.index(base) if base in known else len(known) + (base == published.ORACLE)
            return rank, base, name != base

        return sorted(dict.fromkeys([*self.entries, *also]), key=place)


class Measured:
    def __init__(self, path: Path) -> None:
        folder = RunFolder(path)
        self.run = folder.read()
        documents = folder.test_documents(self.run)
        names = {result.corpus for result in self.run.results}
        # `combined` comes first, and stands for the run wherever one corpus must.
        order = [name for name in ("combined", "cnn", "dailymail") if name in names]
        self.corpora: dict[str, Corpus] = {}
        for name in order or ["combined"]:
            entries: dict[str, Entry] = {}
            for result in sorted(self.run.results, key=lambda result: result.seed):
                if result.corpus == name:
                    entries.setdefault(result.system, Entry([], folder)).results.append(result)
            own = documents
            if name != "combined":
                # Comparing with a Python string would import pandas.
                own = documents.filter(pc.match_substring_regex(documents["source"], f"^{name}$"))
            self.corpora[name] = Corpus(name, self.label(name), own, entries)
        self.main = next(iter(self.corpora.values()))

    @property
    def has_publishers(self) -> bool:
        return any(split.corpus != "combined" for split in self.run.data.splits)

    @property
    def is_cnn_dailymail(self) -> bool:
        """Published figures stand beside no other corpus."""
        known = self.run.data.cnn_dailymail
        return self.has_publishers if known is None else known

    def label(self, corpus: str) -> str:
        is_other = corpus == "combined" and not (self.has_publishers and self.is_cnn_dailymail)
        return "all documents" if is_other else published.CORPUS_NAMES[corpus]

    def caveats(self, stand_in: bool = False, trained: bool = False) -> list[str]:
        """What keeps figures from being the paper's experiment."""
        data = self.run.data
        if not self.is_cnn_dailymail:
            reasons = ["other data"]
        elif data.full and data.limit is None:
            reasons = []
        else:
            reasons = (
                ["part of the training set"] * trained if data.complete_test else ["sample data"]
            )
        return reasons + ["stand-in encoder"] * stand_in

    def beside_published(self, table: Table, *notes: str) -> Table:
        """With these notes on its published columns; or for another corpus, without the columns."""
        if self.is_cnn_dailymail:
            return replace(table, notes=[*table.notes, *notes])
        kept = ["Published" not in (column.group, column.name) for column in table.columns]
        rows = [replace(row, cells=[*compress(row.cells, kept)]) for row in table.rows]
        return replace(table, columns=[*compress(table.columns, kept)], rows=rows)

    def title(self, title: str, entries: Iterable[Entry] = (), stand_in: bool = False) -> str:
        systems = [entry.first.description for entry in entries]
        stand_in = stand_in or any(system.stand_in for system in systems)
        caveats = self.caveats(stand_in, any(system.trained for system in systems))
        return f"{title} ({', '.join(caveats)})" if caveats else title
