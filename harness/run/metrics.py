"""Further metrics, computed from stored summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from harness.core import registry
from harness.core.digest import digest
from harness.core.errors import Failed, failures_of, unknown
from harness.core.files import is_intact
from harness.core.metric import STANDARD, Sentences
from harness.core.progress import Advance, Listener
from harness.core.registry import Entry
from harness.core.settings import checked
from harness.run.options import spelled
from harness.run.pool import Pool
from harness.store.folder import RunFolder
from harness.store.records import MetricRecord, Result, Run


@dataclass(frozen=True)
class MetricSpec:
    name: str
    entry: Entry
    settings: dict[str, Any]

    def record(self, profile: str) -> MetricRecord:
        """This downloads what the metric needs."""
        with failures_of(self.name), self.entry.running() as cls:
            metric = cls(cls.Settings(**self.settings), profile)
            signature, identity = metric.signature(), metric.identity()
        return MetricRecord(
            name=self.name,
            lower_is_better=cls.lower_is_better,
            signature=",".join(f"{name}={spelled(value)}" for name, value in signature.items()),
            key=digest(self.name, self.entry.code, self.settings | signature | identity, profile),
        )

    def values(
        self,
        summaries: Sequence[Sentences],
        references: Sequence[Sequence[Sentences]],
        articles: Sequence[Sentences],
        profile: str,
    ) -> np.ndarray:
        with failures_of(self.name), self.entry.running() as cls:
            metric = cls(cls.Settings(**self.settings), profile)
            values = np.asarray(metric.score(summaries, references, articles), np.float64)
        if values.shape != (len(summaries),) or not np.isfinite(values).all():
            raise Failed(f"The metric {self.name} must return a finite number for each summary.")
        return values


def metric_specs(
    names: Sequence[str], settings: Mapping[str, Any], plugins: Sequence[Path]
) -> list[MetricSpec]:
    """`settings` go by `METRIC.NAME`. The standard metrics need no naming, and are passed over."""
    further = [name for name in dict.fromkeys(names) if name not in STANDARD]
    known = registry.known("metric", plugins) if further or settings else {}
    for name in further:
        if name not in known:
            raise unknown("metric", name, [*STANDARD, *known])
    own: dict[str, dict[str, Any]] = {name: {} for name in further}
    for key, value in settings.items():
        name, _, setting = key.partition(".")
        if name not in own:
            raise unknown("metric of this command", name, own)
        own[name][setting] = value
    specs = []
    for name, values in own.items():
        with known[name].running() as cls:
            resolved = checked(cls.Settings, values, f"Bad setting for {name}")
        specs.append(MetricSpec(name, known[name], resolved.model_dump(mode="json")))
    return specs


@dataclass(frozen=True)
class MetricTask:
    """All cells at once, so that work on a reference, or on a summary that recurs, is shared."""

    metric: MetricSpec
    record: MetricRecord
    source: Run
    path: Path
    results: list[Result]
    folder: Path

    def preload(self) -> None:
        """A metric runs once, so there is nothing to keep."""

    def run(self, listener: Listener) -> None:
        store = RunFolder(self.path)
        documents = store.test_documents(self.source)
        places: dict[tuple[int, tuple[str, ...]], int] = {}
        cells = []
        for result in self.results:
            summaries = map(tuple, store.predictions(result)["sentences"].to_pylist())
            pairs = zip(documents.rows_of(result.corpus), summaries, strict=True)
            cells.append([places.setdefault(pair, len(places)) for pair in pairs])
        values = self.metric.values(
            [list(summary) for _, summary in places],
            [documents.references[row] for row, _ in places],
            [documents.sentences[row] for row, _ in places],
            self.source.rouge,
        )
        for result, rows in zip(self.results, cells, strict=True):
            store.write_values(result, self.record, values[rows].tolist())


def add_metrics(
    run: Run, folder: RunFolder, metrics: Sequence[MetricSpec], pool: Pool, listener: Listener
) -> None:
    """Each row gets the means of `run.metrics`. One that fails leaves them, and spares the rest."""
    done = [result for result in run.results if result.status == "done"]
    for number, metric in enumerate(metrics):
        listener(Advance("Metrics", number, len(metrics), metric.name))
        record = next(each for each in run.metrics if each.name == metric.name)
        log = folder.root / "cells" / "metrics" / metric.name
        if waiting := [r for r in done if not is_intact(folder.values_folder(r, record))]:
            try:
                pool.run(
                    MetricTask(metric, record, run, folder.path.resolve(), waiting, log.resolve())
                )
            except Failed as failure:
                record.failure = str(failure)
                listener(str(failure))
        listener(Advance("Metrics", number + 1, len(metrics)))
    for result in done:
        result.metrics = {
            m.name: fmean(folder.values(result, m)) for m in run.metrics if not m.failure
        }
