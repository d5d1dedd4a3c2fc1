"""A run folder read for reporting: each system's seeds together, with their per-document scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow as pa

from harness.core.documents import COMBINED
from harness.core.errors import InputError
from harness.core.metric import STANDARD
from harness.core.registry import LEAD, LEAD_3
from harness.data.cnn_dailymail import LABELS, published
from harness.metrics import statistics
from harness.metrics.evaluation import standard_values
from harness.reports.model import Table
from harness.store.folder import RunFolder
from harness.store.records import MetricRecord, Result


@dataclass
class Seeds:
    """One system on one corpus, over all its seeds."""

    results: list[Result]
    folder: RunFolder
    further: list[MetricRecord]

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
        """Shape (seeds, documents, metrics), the standard ones first."""
        return np.array(
            [
                np.column_stack(
                    [standard_values(table), *(self.folder.values(result, m) for m in self.further)]
                )
                for result, table in zip(self.done, self.predictions, strict=True)
            ]
        )

    @property
    def signature(self) -> str:
        return merged(result.signature for result in self.done or self.results)

    def mean(self, figure: Callable[[Result], float | None]) -> float | None:
        """A figure's mean over the seeds that have it."""
        values = [value for value in map(figure, self.done) if value is not None]
        return fmean(values) if values else None

    def shares_seeds(self, other: "Seeds") -> bool:
        """Variants of one system start from the same random state, or from the same training."""
        seeds = [[result.seed for result in entry.done] for entry in (self, other)]
        return self.first.base == other.first.base and seeds[0] == seeds[1]

    def minus(self, other: "Seeds") -> statistics.Difference:
        return statistics.paired_difference(self.scores, other.scores, self.shares_seeds(other))


def merged(signatures: Iterable[str], without: str = "") -> str:
    """As one: a field on which they differ lists each value."""
    fields: dict[str, dict[str, None]] = {}
    for signature in signatures:
        for field in signature.split("|"):
            name, colon, value = field.partition(":")
            if name != without:
                fields.setdefault(name + colon, {})[value] = None
    return "|".join(name + "; ".join(values) for name, values in fields.items())


def numbers(table: pa.Table, column: str) -> statistics.Floats:
    # Arrow's own conversion to NumPy would import pandas.
    return np.array(table[column].to_pylist(), dtype=np.float64)


@dataclass
class Subset:
    """Every system on one corpus's test documents."""

    name: str
    label: str
    documents: pa.Table
    entries: dict[str, Seeds]
    metrics: list[MetricRecord]

    @cached_property
    def finished(self) -> dict[str, Seeds]:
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
    def competitors(self) -> dict[str, Seeds]:
        rows = ((name, entry, entry.first) for name, entry in self.finished.items())
        return {n: e for n, e, r in rows if not (r.outdated or r.description.sees_references)}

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
        return LEAD if LEAD in self.competitors else LEAD_3

    def best(self, metric: int = 0) -> str | None:
        return max(self.competitors, key=lambda name: self.merit(name, metric), default=None)

    def merit(self, name: str, metric: int) -> float:
        """Higher is better."""
        return self.estimates[name].mean[metric] * (
            -1 if self.metrics[metric].lower_is_better else 1
        )

    def digits(self, metric: int) -> str:
        """The format of a metric's figures. One that runs from 0 to 1 needs more decimals."""
        means = (abs(entry.scores[..., metric].mean()) for entry in self.finished.values())
        return ".4f" if metric >= len(STANDARD) and max(means, default=1) <= 1 else ".2f"

    def in_order(self) -> list[str]:
        """The paper's order, with each system above its variants, then others, then the oracle."""
        late = published.ORACLE, *published.OMITTED
        known = ["random", *(name for name in published.COMBINED if name not in late), *late[1:]]
        known.insert(known.index(LEAD_3) + 1, LEAD)

        def place(name: str) -> tuple[int, str, bool]:
            base = self.entries[name].first.base
            rank = known.index(base) if base in known else len(known) + (base == published.ORACLE)
            return rank, base, name != base

        return sorted(self.entries, key=place)


class Measured:
    def __init__(self, path: Path) -> None:
        folder = RunFolder(path)
        self.run = folder.read()
        documents, results = folder.test_documents(self.run), self.run.results
        self.test_digest = self.run.data.test_digest or documents.digest
        done = [result for result in results if result.status == "done"]
        further = [m for m in self.run.metrics if all(m.name in result.metrics for result in done)]
        self.metrics = [*(MetricRecord(name=name) for name in STANDARD), *further]
        # `combined` comes first, and stands for the run wherever one corpus must.
        names = sorted({result.corpus for result in results}, key=lambda n: (n != COMBINED, n))
        self.corpora: dict[str, Subset] = {}
        for name in names or [COMBINED]:
            entries: dict[str, Seeds] = {}
            for result in sorted(results, key=lambda result: result.seed):
                if result.corpus == name:
                    entries.setdefault(result.system, Seeds([], folder, further)).results.append(
                        result
                    )
            own = documents.of_subset(name).table
            self.corpora[name] = Subset(name, self.label(name), own, entries, self.metrics)
        self.main = next(iter(self.corpora.values()))

    @property
    def has_subsets(self) -> bool:
        return any(split.corpus != COMBINED for split in self.run.data.splits)

    @property
    def is_cnn_dailymail(self) -> bool:
        """Published figures stand beside no other corpus."""
        return self.run.data.cnn_dailymail

    def label(self, corpus: str) -> str:
        if self.is_cnn_dailymail and self.has_subsets:
            return LABELS.get(corpus, corpus)
        return "all documents" if corpus == COMBINED else corpus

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

    def title(self, title: str, entries: Iterable[Seeds] = (), stand_in: bool = False) -> str:
        systems = [entry.first.description for entry in entries]
        stand_in = stand_in or any(system.stand_in for system in systems)
        caveats = self.caveats(stand_in, any(system.trained for system in systems))
        return f"{title} ({', '.join(caveats)})" if caveats else title
