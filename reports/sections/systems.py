"""What each system chose, how its training went, and where it departs from its paper."""

from collections.abc import Iterator

from harness.reports import cells
from harness.reports.measured import Measured, Seeds
from harness.reports.model import NOT_AVAILABLE, Cell, Column, Row, Table, number
from harness.store.records import Result, Training

_SYSTEM = Column("System", numeric=False)


def systems(measured: Measured) -> list[Table]:
    tables = [
        _summaries(measured),
        _training(measured),
        _differences(measured),
        _provenance(measured),
    ]
    return [table for table in tables if table.rows]


def trainings(measured: Measured) -> Iterator[tuple[Seeds, Result, Training]]:
    """Each training once, though several cells may share it."""
    seen = set()
    for corpus in measured.corpora.values():
        for name in corpus.in_order():
            for result in corpus.entries[name].results:
                if result.training and result.training.folder not in seen:
                    seen.add(result.training.folder)
                    yield corpus.entries[name], result, result.training


def training_name(entry: Seeds, result: Result) -> Cell:
    return Cell(f"{entry.name} (seed {result.seed})" if len(entry.results) > 1 else entry.name)


def share_cut(entry: Seeds) -> Cell:
    """The percentage of test documents that the system could not read whole."""
    share = entry.mean(lambda r: None if r.truncated is None else 100 * r.truncated / r.documents)
    return number(share, ".1f")


def _summaries(measured: Measured) -> Table:
    corpus = measured.main
    entries = [corpus.finished[name] for name in corpus.in_order() if name in corpus.finished]
    rows = [
        Row(
            [
                Cell(entry.name),
                number(entry.mean(lambda result: result.summary_sentences), ".1f"),
                number(entry.mean(lambda result: result.summary_words), ".1f"),
                number(entry.mean(lambda result: result.lead_overlap), ".1f"),
                number(entry.mean(lambda result: result.truncated), ",.0f"),
                share_cut(entry),
            ]
        )
        for entry in entries
    ]
    columns = [Column(name, "Summary") for name in ("Sentences", "Words", "In Lead-3 %")]
    columns += [Column(name, "Truncated") for name in ("Documents", "%")]
    notes = [
        "In Lead-3: the share of chosen sentences that are among the first three. "
        "Near 100, a system has learned position and little else.",
        "Truncated: test documents that the system could not read whole.",
    ]
    title = measured.title(f"Summaries and truncation on {corpus.label}", entries)
    return Table("summaries", title, [_SYSTEM, *columns], rows, notes, cells.signature(entries))


def _training(measured: Measured) -> Table:
    rows, notes, entries = [], [], []
    for entry, result, training in trainings(measured):
        name = training_name(entry, result)
        best = next((v for v in training.validations if v.step == training.best_step), None)
        figures = [number(x, ",") for x in (training.documents, training.steps, training.best_step)]
        figures[1:] = figures[1:] if training.steps else [NOT_AVAILABLE] * 2
        figures.append(number(best.rouge1 if best else None))
        ended = Cell(training.ended_by)
        if training.collapsed:
            ended = Cell(f"{training.ended_by}; collapsed", style="alert")
        rows.append(Row([name, *figures, ended], f"Trained on {measured.label(training.corpus)}"))
        if training.resumed_from_step:
            changes = f" ({', '.join(training.resumed_with)})" * bool(training.resumed_with)
            notes.append(f"{name.text} resumed from step {training.resumed_from_step:,}{changes}.")
        entries.append(entry)
    columns = [Column(name) for name in ("Documents", "Steps", "Best step", "Validation R-1")]
    columns = [_SYSTEM, *columns, Column("Ended by", numeric=False)]
    title = measured.title("Training", entries)
    return Table("training", title, columns, rows, notes, cells.signature(entries))


def _differences(measured: Measured) -> Table:
    """Each is said once, beside all the systems that have it."""
    holders: dict[str, dict[str, None]] = {}
    for name in measured.main.in_order():
        result = measured.main.entries[name].first
        system = result.description
        weights = system.encoder and f"weights: {system.encoder}{' (stand-in)' * system.stand_in}"
        for fact in filter(None, [*system.differences.rstrip(".").split("; "), weights]):
            holders.setdefault(fact, {})[result.base] = None
    facts: dict[str, list[str]] = {}
    for fact, names in holders.items():
        facts.setdefault(", ".join(names), []).append(fact)
    rows = [Row([Cell(names), Cell("; ".join(own))]) for names, own in facts.items()]
    columns = [_SYSTEM, Column("What differs, and what it ran on", numeric=False)]
    return Table("differences", "Departures from the published methods", columns, rows)


def _provenance(measured: Measured) -> Table:
    """Only where the rows do not all come from the report's own command."""
    rows: dict[str, list[Row]] = {}
    for name in measured.main.in_order():
        made = measured.main.entries[name].first.provenance
        facts = made.time, made.release, made.code, made.weights[:8], made.data[:8]
        rows.setdefault(made.command, []).append(Row([*map(Cell, (name, *facts))], made.command))
    names = ("Made (UTC)", "Release", "Code", "Weights", "Data")
    columns = [_SYSTEM, *(Column(name, numeric=False) for name in names)]
    shown = [] if [*rows] == [measured.run.command] else [r for each in rows.values() for r in each]
    return Table("provenance", "What made each row", columns, shown)
