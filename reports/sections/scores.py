"""Tables of scores, with the differences that survive a test."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.core.documents import COMBINED
from harness.core.metric import STANDARD
from harness.metrics.statistics import ALPHA, seed_spread
from harness.reports import cells
from harness.reports.measured import Measured, Seeds, Subset
from harness.reports.model import Cell, Column, Row, Table, number
from harness.reports.protocol import with_protocols
from harness.store.records import MetricRecord

SYSTEM = Column("System", numeric=False)
_STANDARD = range(len(STANDARD))


def legend(subset: Subset, unit: str = "F1 x 100") -> str:
    return (
        f"{unit}, ± half the 95% interval. Bold is the best that competes. * is worse than the "
        f"best, and ↑ or ↓ better or worse than {subset.lead}, by a paired test at 5% with Holm's "
        "correction. The intervals are not corrected."
    )


def lower_is_better(metrics: Iterable[MetricRecord]) -> list[str]:
    names = ", ".join(metric.name for metric in metrics if metric.lower_is_better)
    return [f"Lower is better in {names}."] * bool(names)


def score_cells(subset: Subset, name: str, metrics: Sequence[int] = _STANDARD) -> list[Cell]:
    if name not in subset.finished:
        return [cells.FAILED if name in subset.entries else cells.NOT_RUN] * len(metrics)
    return [_score(subset, name, metric) for metric in metrics]


def unvaried(measured: Measured) -> Table:
    """The systems that a run's variants depart from, and its controls."""
    title = "ROUGE of the unchanged systems"
    return _table(measured, "baselines", title, map(without_variants, measured.corpora.values()))


def by_subset(measured: Measured) -> list[Table]:
    """One for each value of `source`."""
    subsets = [subset for subset in measured.corpora.values() if subset.name != COMBINED]
    return [
        _table(measured, f"subset-{number}", f"ROUGE on {subset.label}", [subset])
        for number, subset in enumerate(subsets, 1)
    ]


def further(measured: Measured) -> list[Table]:
    """The metrics that were asked for besides the standard ones."""
    metrics = range(len(STANDARD), len(measured.metrics))
    if not metrics:
        return []
    subsets: Iterable[Subset] = measured.corpora.values()
    subsets = map(without_variants, subsets) if measured.run.report == "ablations" else subsets
    table = _table(measured, "metrics", "Further metrics", subsets, metrics)
    own = measured.metrics[len(STANDARD) :]
    notes = [*table.notes, *lower_is_better(own)]
    return [replace(table, notes=notes, signature=table.signature + cells.signed(own))]


def seeds(measured: Measured) -> list[Table]:
    """The spread over seeds, where any system has several."""
    rows, entries = [], []
    for subset in measured.corpora.values():
        for name in subset.in_order():
            entry = subset.entries[name]
            if len(entry.done) > 1:
                both = subset.estimates[name].mean, seed_spread(entry.scores)
                figures = [number(each[metric]) for each in both for metric in _STANDARD]
                rows.append(Row([Cell(name), number(len(entry.done), "d"), *figures], subset.label))
                entries.append(entry)
    if not rows:
        return []
    columns = [*cells.metric_columns("Mean"), *cells.metric_columns("Deviation")]
    note = "The standard deviation is between the seeds' means. Intervals and tests count it."
    title = measured.title("Spread over seeds", entries)
    columns = [SYSTEM, Column("Seeds"), *columns]
    return [Table("seeds", title, columns, rows, [note], cells.signature(entries))]


def without_variants(subset: Subset) -> Subset:
    """Variants have tests of their own, so they are no part of this family."""
    return replace(subset, entries={n: e for n, e in subset.entries.items() if not e.first.variant})


def _table(
    measured: Measured,
    slug: str,
    title: str,
    subsets: Iterable[Subset],
    metrics: Sequence[int] = _STANDARD,
) -> Table:
    rows, entries = [], list[Seeds]()
    for subset in subsets:
        for name in subset.in_order():
            rows.append(Row([Cell(name), *score_cells(subset, name, metrics)], subset.label))
            entries.append(subset.entries[name])
    is_standard = metrics == _STANDARD
    columns = [Column(measured.metrics[metric].name) for metric in metrics]
    table = Table(
        slug,
        measured.title(title, entries),
        [SYSTEM, *(cells.metric_columns() if is_standard else columns)],
        rows,
        [*cells.failures(entries), legend(measured.main, "F1 x 100" if is_standard else "Means")],
        cells.signature(entries),
    )
    return with_protocols(table, entries, after=len(metrics))


def _score(subset: Subset, name: str, metric: int) -> Cell:
    def differs(other: str | None) -> bool:
        p_values = subset.p_values.get(frozenset((name, other or name)))
        return p_values is not None and p_values[metric] < ALPHA

    best, merit = subset.best(metric), subset.merit(name, metric)
    marks = "*" if differs(best) else ""
    if differs(subset.lead):
        marks += "↑" if merit > subset.merit(subset.lead, metric) else "↓"
    top = best and name in subset.competitors and merit == subset.merit(best, metric)
    cell = cells.estimate(subset.estimates[name], metric, subset.digits(metric))
    return replace(cell, marks=marks, style="strong" if top else "plain")
