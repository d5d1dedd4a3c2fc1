"""Each variant's difference from its unchanged system, and what the change costs."""

import re
from dataclasses import replace

from harness.core.metric import STANDARD
from harness.metrics.statistics import ALPHA, holm
from harness.reports import cells
from harness.reports.measured import Measured, Seeds, Subset
from harness.reports.model import (
    NOT_AVAILABLE,
    Block,
    Cell,
    Column,
    Panel,
    Plot,
    Row,
    Section,
    Series,
    Table,
    number,
)
from harness.reports.paper.attention import memory
from harness.reports.protocol import is_baseline_of, with_protocols
from harness.reports.sections.costs import cost_notes
from harness.reports.sections.systems import share_cut

_VARIANT = Column("Variant", numeric=False)


def ablations(measured: Measured) -> list[Section]:
    bases = dict.fromkeys(result.base for result in measured.run.results if result.variant)
    sections = []
    for base in bases:
        main, *others = [_differences(measured, c, base) for c in measured.corpora.values()]
        blocks: list[Block] = [main, *_plot(main), _costs(measured, base), *others]
        blocks.append(_changes(measured, base))
        sections.append(Section(f"Ablations of {base}", blocks))
    # Slugs name files, so they hold a number rather than a system's name.
    return [
        replace(section, blocks=[_numbered(block, index) for block in section.blocks])
        for index, section in enumerate(sections)
    ]


def _numbered(block: Block, index: int) -> Block:
    if index and isinstance(block, Table | Plot):
        return replace(block, name=f"{block.name}-{index + 1}")
    return block


def _family(corpus: Subset, base: str) -> list[Seeds]:
    """The unchanged system, then its variants by group and by the number in their names."""
    entries = [entry for entry in corpus.entries.values() if entry.first.base == base]
    groups = list(dict.fromkeys(["", *(entry.first.group for entry in entries)]))

    def place(entry: Seeds) -> tuple[int, str]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), entry.first.variant)
        return groups.index(entry.first.group), padded

    return sorted(entries, key=place)


def _row(entry: Seeds, figures: list[Cell]) -> Row:
    return Row([Cell(entry.first.variant or "unchanged"), *figures], entry.first.group)


def _differences(measured: Measured, corpus: Subset, base: str) -> Table:
    entries = _family(corpus, base)
    baseline = corpus.finished.get(base)
    comparable = [
        e.name for e in entries if baseline and e.done and is_baseline_of(baseline.first, e.first)
    ]
    further = [Column(metric.name, "Difference") for metric in measured.metrics[len(STANDARD) :]]
    width = len(measured.metrics)
    # A variant that restates the unchanged settings is no test, and would weaken the others.
    found = {
        entry.name: entry.minus(baseline)
        for entry in entries
        if entry.name in comparable and baseline and entry.first.settings != baseline.first.settings
    }
    p_values = dict(zip(found, holm([each.p_value for each in found.values()]), strict=True))
    rows = []
    for entry in entries:
        figures = [cells.FAILED] * (width + 2)
        if entry.done:
            changes = [
                Cell("baseline", style="faint") if entry.name in comparable else NOT_AVAILABLE
            ] * width
            if entry.name in found:
                changes = [
                    replace(
                        cells.estimate(found[entry.name], metric, f"+{corpus.digits(metric)}"),
                        marks="*" * survives,
                    )
                    for metric, survives in enumerate((p_values[entry.name] < ALPHA).tolist())
                ]
            figures = [cells.estimate(corpus.estimates[entry.name], 0), *changes, share_cut(entry)]
        rows.append(_row(entry, figures))
    notes = [
        "± is half the uncorrected 95% interval. * survives a paired test at 5% with Holm's "
        "correction over the variants. Cut: the share of test documents not read whole."
    ]
    if not baseline:
        notes.append(f"n/a: {base} itself has no result to compare with.")
    elif any(entry.done and entry.name not in comparable for entry in entries):
        notes.append(f"n/a: it varies another {base} than this one, so the two are not compared.")
    table = Table(
        f"ablations-{corpus.name}",
        measured.title(f"One change at a time, on {corpus.label}", entries),
        [_VARIANT, Column("R-1"), *cells.metric_columns("Difference"), *further, Column("Cut %")],
        rows,
        [*cells.failures(entries), *notes, *cells.one_seed(entries)],
        cells.signature(entries),
    )
    return with_protocols(table, entries, after=width + 2)


def _plot(table: Table) -> list[Plot]:
    series = []
    for group, rows in table.row_groups():
        bars = {row.cells[0].text: row.cells[2] for row in rows if row.cells[2].interval}
        if bars:
            values = [cell.value or 0.0 for cell in bars.values()]
            intervals = [cell.interval for cell in bars.values() if cell.interval]
            series.append(Series(group, list(bars), values, intervals))
    panel = Panel("bar", "", "Difference in ROUGE-1, with its 95% interval", series)
    return [Plot("ablations", table.title, [panel])] if series else []


def _costs(measured: Measured, base: str) -> Table:
    entries = [entry for entry in _family(measured.main, base) if entry.done]

    def training_seconds(entry: Seeds) -> float | None:
        return entry.mean(lambda r: r.training.cost.seconds if r.training else None)

    baseline = measured.main.finished.get(base)
    unchanged = training_seconds(baseline) if baseline else None
    rows = []
    for entry in entries:
        seconds = training_seconds(entry)
        is_alike = baseline and is_baseline_of(baseline.first, entry.first)
        figures = [
            cells.magnitude(seconds),
            number(seconds / unchanged if seconds and unchanged and is_alike else None),
            number(
                entry.mean(lambda r: memory(r.training.cost)[1] if r.training else None), ",.0f"
            ),
            cells.magnitude(entry.mean(lambda r: r.cost.documents_per_second if r.cost else None)),
            number(entry.mean(lambda r: memory(r.cost)[1] if r.cost else None), ",.0f"),
        ]
        rows.append(_row(entry, figures))
    costs = [result.cost for entry in entries for result in entry.done if result.cost]
    notes = ["Variants that change only the selection share the unchanged system's training."]
    notes += [f"Memory is the {name}." for name in dict.fromkeys(memory(c)[0] for c in costs)]
    columns = [Column(name, "Training") for name in ("Time s", "Ratio", "MiB")]
    columns += [Column(name, "Summarizing") for name in ("Docs/s", "MiB")]
    return Table(
        "ablations-cost",
        measured.title("What each change costs", entries),
        [_VARIANT, *columns],
        rows,
        [*notes, *cost_notes(costs, ())],
        cells.signature(entries),
    )


def _changes(measured: Measured, base: str) -> Table:
    baseline = measured.main.entries.get(base)
    before = baseline.first.settings if baseline else {}
    rows = []
    for entry in _family(measured.main, base):
        changes = [
            f"{name} = {value}"
            + (f" (was {before[name]})" if before.get(name, value) != value else "")
            for name, value in entry.first.changes.items()
        ]
        if changes:
            rows.append(_row(entry, [Cell("; ".join(changes))]))
    columns = [_VARIANT, Column("Setting", numeric=False)]
    return Table("ablations-settings", "What each variant changes", columns, rows)
