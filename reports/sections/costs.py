"""Time, memory and energy."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from harness.reports import cells
from harness.reports.measured import Measured, Seeds
from harness.reports.model import Cell, Column, Row, Section, Table, number
from harness.reports.sections.systems import training_name, trainings
from harness.store.records import Cost

_GPU_FIGURES = {
    "allocator_peak_mib": "Allocator MiB",
    "nvml_peak_mib": "NVML MiB",
    "utilisation_percent": "Busy %",
    "energy_joules": "Energy J",
}
_COLUMNS = [
    Column("System", numeric=False),
    *(Column(name) for name in ("Time s", "Docs/s", "RSS MiB")),
    *(Column(name, "GPU") for name in _GPU_FIGURES.values()),
]


def costs(measured: Measured) -> Section:
    corpus = measured.main
    scoring = [
        (Cell(name), "", entry, [result.cost for result in entry.done if result.cost])
        for name in corpus.in_order()
        if (entry := corpus.finished.get(name))
    ]
    training = [
        (training_name(entry, result), f"Trained on {measured.label(t.corpus)}", entry, [t.cost])
        for entry, result, t in trainings(measured)
    ]
    tables = [
        _table(measured, "cost-scoring", f"Cost of summarizing {corpus.label}", scoring),
        _table(measured, "cost-training", "Cost of training", training),
    ]
    return Section("Cost", [table for table in tables if table.rows])


def cost_notes(measurements: Sequence[Cost], figures: Iterable[str] = _GPU_FIGURES) -> list[str]:
    """The hardware, and why each GPU figure that reads "n/a" could not be had."""
    missing: dict[str, dict[str, None]] = {}
    for figure in figures:
        for cost in measurements:
            if reason := cost.gpu.missing.get(figure):
                missing.setdefault(reason, {})[_GPU_FIGURES[figure]] = None
    hardware = "; ".join(dict.fromkeys(cost.hardware for cost in measurements))
    reasons = [f"n/a ({', '.join(names)}): {reason}" for reason, names in missing.items()]
    return [*reasons, f"Hardware: {hardware}"] if measurements else []


def _table(
    measured: Measured, slug: str, title: str, items: list[tuple[Cell, str, Seeds, list[Cost]]]
) -> Table:
    rows = [Row([name, *_figures(seeds)], group) for name, group, _, seeds in items if seeds]
    entries = [entry for _, _, entry, _ in items]
    notes = ["Memory figures are peaks. Busy is NVML's utilisation."]
    notes += cost_notes([cost for *_, seeds in items for cost in seeds])
    title = measured.title(title, entries)
    return Table(slug, title, _COLUMNS, rows, notes, cells.signature(entries))


def _figures(seeds: Sequence[Cost]) -> list[Cell]:
    """Means over the seeds."""
    figures = [
        cells.magnitude(fmean(cost.seconds for cost in seeds)),
        cells.magnitude(fmean(cost.documents_per_second for cost in seeds)),
        number(fmean(cost.peak_rss_mib for cost in seeds), ",.0f"),
    ]
    for name in _GPU_FIGURES:
        readings = [getattr(cost.gpu, name) for cost in seeds]
        figures.append(number(None if None in readings else fmean(readings), ",.0f"))
    return figures
