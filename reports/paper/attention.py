"""Table 6 and its length sweep: what each attention mode costs in training."""

from statistics import fmean, stdev

import numpy as np

from harness.data.cnn_dailymail import published
from harness.metrics.statistics import ALPHA, Difference, paired_difference
from harness.reports import cells
from harness.reports.measured import Measured
from harness.reports.model import (
    NOT_AVAILABLE,
    Block,
    Cell,
    Column,
    Panel,
    Paragraph,
    Plot,
    Row,
    Section,
    Series,
    Table,
    number,
)
from harness.reports.sections.costs import cost_notes
from harness.store.records import AttentionCost, AttentionStudy, Cost

LOCAL = "global+local"
MODES = {
    LOCAL: "global + local",
    "all-global": "every token global",
    "dense": "dense, fused",
    "library": "library Longformer",
}
_MODE = Column("Attention", numeric=False)


def attention(measured: Measured) -> Section:
    study = measured.run.attention
    if not study:
        return Section("Attention", [])
    blocks: list[Block] = [_epoch_table(measured, study)]
    if sweep := [cost for cost in study.costs if cost.length is not None]:
        blocks.append(_sweep_table(measured, study, sweep))
        blocks += _where_dense_wins(study)
        if timed := [cost for cost in sweep if cost.step_seconds]:
            blocks.append(_plot(measured, study, timed))
    return Section("Attention", blocks)


def timings(study: AttentionStudy | None, length: int | None) -> dict[str, AttentionCost]:
    """The modes that were timed at one length, or with None on the corpus's own articles."""
    costs = study.costs if study else []
    return {cost.mode: cost for cost in costs if cost.length == length and cost.step_seconds}


def memory(cost: Cost) -> tuple[str, float]:
    """The memory figure that a model's activations show in, by name."""
    if cost.gpu.allocator_peak_mib is None:
        return "peak RSS", cost.peak_rss_mib
    return "allocator peak", cost.gpu.allocator_peak_mib


def time_ratio(first: AttentionCost, second: AttentionCost) -> Difference:
    """The logarithm of the ratio of their step times. Modes step through the same batches."""
    ours, theirs = (np.log(cost.step_seconds).reshape(1, -1, 1) for cost in (first, second))
    return paired_difference(ours, theirs)


def _signature(measured: Measured, study: AttentionStudy) -> str:
    return (
        f"data:{measured.run.data.name}|scale:{measured.run.scale}|encoder:{study.encoder}"
        f"|precision:{study.precision}|checkpointing:{'on' if study.checkpointing else 'off'}"
    )


def _failures(costs: list[AttentionCost]) -> list[str]:
    notes = []
    for cost in costs:
        subject = MODES[cost.mode] + (f" at {cost.length:,} tokens" if cost.length else "")
        if cost.status == "failed":
            notes.append(cells.failure(subject, cost.reason))
        elif cost.status == "too large":
            notes.append(f"With {subject}, {cost.reason}.")
    return notes


def _untimed(cost: AttentionCost | None) -> Cell:
    if cost is None:
        return cells.NOT_RUN
    return cells.FAILED if cost.status == "failed" else Cell("does not fit")


def _memory_cells(cost: Cost | None) -> list[Cell]:
    peaks = (
        (cost.peak_rss_mib, cost.gpu.allocator_peak_mib, cost.gpu.nvml_peak_mib)
        if cost
        else [None] * 3
    )
    return [number(peak, ",.0f") for peak in peaks]


_MEMORY_COLUMNS = [Column(name, "Peak MiB") for name in ("RSS", "Allocator", "NVML")]


def _memory_notes(costs: list[AttentionCost]) -> list[str]:
    notes = cost_notes([c.cost for c in costs if c.cost], ("allocator_peak_mib", "nvml_peak_mib"))
    if any(cost.mode == "library" for cost in costs):
        notes.insert(0, "RSS is the whole process's, so the library's includes its imports.")
    return notes


def _epoch_table(measured: Measured, study: AttentionStudy) -> Table:
    own = {cost.mode: cost for cost in study.costs if cost.length is None}
    rows = []
    for mode in dict.fromkeys([*published.ATTENTION, *own]):
        cost = own.get(mode)  # type: ignore[call-overload]
        if cost is None or cost.status != "done":
            figures = [_untimed(cost)] * 4
        else:
            figures = [cells.magnitude(cost.hours_per_epoch), *_memory_cells(cost.cost)]
        megabytes, hours = published.ATTENTION.get(mode, (None, None))
        quoted = [cells.quoted(hours), cells.quoted(megabytes, ",")]
        rows.append(Row([Cell(MODES[mode]), *figures, *quoted]))
    on_published = (
        'The paper measured an RTX 3090. Its "Global" stands beside every token global, '
        "but may mean dense attention."
    )
    batches = sorted({cost.documents for cost in own.values() if cost.documents})
    notes = [
        f"Hours are projected for {study.epoch_documents:,} documents from real training "
        f"steps, each on about {' or '.join(map(str, batches)) or 'n/a'} of like length.",
        *_memory_notes(list(own.values())),
    ]
    quoted_columns = [Column("Hours", "Published"), Column("GPU MB", "Published")]
    table = Table(
        "table-6",
        measured.title("Table 6. Time and memory of training", (), study.stand_in),
        [_MODE, Column("Hours an epoch"), *_MEMORY_COLUMNS, *quoted_columns],
        rows,
        [*_failures(list(own.values())), *notes],
        _signature(measured, study),
    )
    return measured.beside_published(table, on_published)


def _milliseconds(cost: AttentionCost) -> list[float]:
    return [1000 * seconds / cost.documents for seconds in cost.step_seconds]


def _sweep_table(measured: Measured, study: AttentionStudy, sweep: list[AttentionCost]) -> Table:
    rows = []
    for cost in sorted(sweep, key=lambda cost: (cost.length, list(MODES).index(cost.mode))):
        figures = [_untimed(cost)] * 6
        if times := _milliseconds(cost):
            spread = cells.magnitude(stdev(times)) if len(times) > 1 else NOT_AVAILABLE
            figures = [cells.magnitude(fmean(times)), spread, number(len(times), "d")]
            figures += _memory_cells(cost.cost)
        rows.append(Row([Cell(MODES[cost.mode]), *figures], f"{cost.length:,} tokens"))
    timing = [Column(name, "ms a document") for name in ("Mean", "Deviation")]
    return Table(
        "table-6-sweep",
        measured.title("A training step by document length", (), study.stand_in),
        [_MODE, *timing, Column("Steps"), *_MEMORY_COLUMNS],
        rows,
        [
            *_failures(sweep),
            "The standard deviation is between timed steps.",
            *_memory_notes(sweep),
        ],
        _signature(measured, study),
    )


def _where_dense_wins(study: AttentionStudy) -> list[Paragraph]:
    outcomes: dict[str, list[str]] = {}
    for length in sorted({cost.length for cost in study.costs if cost.length}):
        timed = timings(study, length)
        if LOCAL in timed and "dense" in timed:
            ratio = time_ratio(timed["dense"], timed[LOCAL])
            outcome = "faster" if ratio.mean[0] < 0 else "slower"
            if ratio.p_value[0] >= ALPHA:
                outcome = f"{outcome}, within the noise,"
            outcomes.setdefault(outcome, []).append(f"{length:,}")
    findings = [f"{outcome} at {' and '.join(lengths)}" for outcome, lengths in outcomes.items()]
    text = f"Against global + local, dense attention is {'; '.join(findings)} tokens."
    return [Paragraph(text)] if findings else []


def _plot(measured: Measured, study: AttentionStudy, timed: list[AttentionCost]) -> Plot:
    times, peaks, figure = [], [], ""
    for mode, label in MODES.items():
        own = sorted((c for c in timed if c.mode == mode and c.cost), key=lambda c: c.length or 0)
        if not own:
            continue
        lengths = [cost.length or 0 for cost in own]
        steps = [_milliseconds(cost) for cost in own]
        ranges = [(min(step), max(step)) for step in steps]
        times.append(Series(label, lengths, [fmean(step) for step in steps], ranges))
        readings = [memory(cost.cost) for cost in own if cost.cost]
        peaks.append(Series(label, lengths, [peak for _, peak in readings]))
        figure = readings[0][0]
    ticks = sorted({cost.length or 0 for cost in timed})
    panels = [
        Panel("line", "Tokens", "ms a document (mean and range)", times, True, True, ticks),
        Panel("line", "Tokens", f"MiB, {figure}", peaks, log_x=True, x_ticks=ticks),
    ]
    title = measured.title("Time and memory by document length", (), study.stand_in)
    return Plot("attention", title, panels)
