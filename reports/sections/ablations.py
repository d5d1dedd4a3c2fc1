"""Each variant's difference from its unchanged system, and what the change costs."""

import re
from dataclasses import replace

from harness.statistics import ALPHA, holm
from reports import cells
from reports.measured import Corpus, Entry, Measured
from reports.model import (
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
from reports.sections.attention import memory
from reports.sections.costs import cost_notes
from reports.sections.systems import share_cut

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


def _family(corpus: Corpus, base: str) -> list[Entry]:
    """The unchanged system, then its variants by group and by the number in their names."""
    entries = [entry for entry in corpus.entries.values() if entry.first.base == base]
    groups = list(dict.fromkeys(["", *(entry.first.group for entry in entries)]))

    def place(entry: Entry) -> tuple[int, str]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), entry.first.variant)
        return groups.index(entry.first.group), padded

    return sorted(entries, key=place)


def _row(entry: Entry, figures: list[Cell]) -> Row:
    return Row([Cell(entry.first.variant or "unchanged"), *figures], entry.first.group)


def _differences(measured: Measured, corpus: Corpus, base: str) -> Table:
    entries = _family(corpus, base)
    baseline = corpus.finished.get(base)
    # A variant that restates the unchanged settings is no test, and would weaken the others.
    found = {
        entry.name: entry.minus(baseline)
        for entry in entries
        if baseline and entry.done and entry.first.settings != baseline.first.settings
    }
    p_values = dict(zip(found, holm([each.p_value for each in found.values()]), strict=True))
    rows = []
    for entry in entries:
        figures = [cells.FAILED] * 5
        if entry.done:
            changes = [Cell("baseline", style="faint") if baseline else NOT_AVAILABLE] * 3
            if entry.name in found:
                changes = [
                    replace(cells.estimate(found[entry.name], metric, "+.2f"), marks="*" * survives)
                    for metric, survives in enumerate((p_values[entry.name] < ALPHA).tolist())
                ]
            figures = [cells.estimate(corpus.estimates[entry.name], 0), *changes, share_cut(entry)]
        rows.append(_row(entry, figures))
    notes = [
        "± is half the 95% interval. * survives a paired test at 5% with Holm's correction over "
        "the variants. Cut: the share of test documents that the variant could not read whole."
    ]
    if not baseline:
        notes.append(f"n/a: {base} itself has no result to compare with.")
    return Table(
        f"ablations-{corpus.name}",
        measured.title(f"One change at a time, on {corpus.label}", entries),
        [_VARIANT, Column("R-1"), *cells.metric_columns("Difference"), Column("Cut %")],
        rows,
        [*cells.failures(entries), *notes, *cells.one_seed(entries)],
        cells.signature(entries),
    )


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

    def training_seconds(entry: Entry) -> float | None:
        return entry.mean(lambda r: r.training.cost.seconds if r.training else None)

    baseline = measured.main.finished.get(base)
    unchanged = training_seconds(baseline) if baseline else None
    rows = []
    for entry in entries:
        seconds = training_seconds(entry)
        figures = [
            cells.magnitude(seconds),
            number(seconds / unchanged if seconds and unchanged else None),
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
