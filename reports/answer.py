"""What a reader wants first: who won and by how much, and the one table that shows it."""

from harness.core.metric import STANDARD
from harness.data.cnn_dailymail import published
from harness.metrics.statistics import ALPHA
from harness.reports import cells
from harness.reports.measured import Measured, Subset
from harness.reports.model import Cell, Column, Row, Table
from harness.reports.protocol import with_protocols
from harness.reports.sections.scores import (
    SYSTEM,
    legend,
    lower_is_better,
    score_cells,
    without_variants,
)
from harness.reports.text import count


def _contest(measured: Measured) -> Subset:
    """The family within which the tables correct their tests."""
    return without_variants(measured.main) if measured.run.report == "ablations" else measured.main


def _statement(contest: Subset) -> str:
    ranked = sorted(contest.competitors, key=lambda name: -contest.merit(name, 0))
    if not ranked:
        return "No system that competes has a result."
    best, *others = ranked
    score = f"{contest.merit(best, 0):.2f} ROUGE-1 on {count(len(contest.documents), 'document')}"
    if not others:
        return f"{best} scores {score}. No other system competes."
    rivals = dict.fromkeys([others[0], *[contest.lead] * (contest.lead in others)])
    p_values = [contest.p_values[frozenset((best, name))][0] for name in rivals]
    margins = [
        f"{name} by {cells.evidence(contest.finished[best].minus(contest.finished[name]), 0, p)}"
        for name, p in zip(rivals, p_values, strict=True)
    ]
    return (
        f"{best} scores highest, with {score}. It leads {', and '.join(margins)}."
        + f" Its lead over {others[0]} could be chance." * bool(p_values[0] >= ALPHA)
        + " Brackets hold 95% intervals."
        + " Each p is corrected for all pairs of systems; the intervals are not."
        * (len(others) > 1)
    )


def answer(measured: Measured) -> tuple[str, Table]:
    """The statement, and the systems from best to worst."""
    contest = _contest(measured)

    def place(name: str) -> tuple[bool, float]:
        merit = contest.merit(name, 0) if name in contest.finished else -1
        return name not in contest.competitors, -merit

    names = sorted(contest.entries, key=place)
    entries = [contest.entries[name] for name in names]
    further = measured.metrics[len(STANDARD) :]
    metrics = range(len(measured.metrics))
    rows = [Row([Cell(name), *score_cells(contest, name, metrics)]) for name in names]
    columns = [SYSTEM, *cells.metric_columns(), *(Column(metric.name) for metric in further)]
    if measured.run.report == "paper-tables" and measured.run.data.complete_test and not further:
        quoted = (cells.quoted(published.COMBINED.get(name, [None])[0], ".2f") for name in names)
        rows = [Row([*row.cells, cell]) for row, cell in zip(rows, quoted, strict=True)]
        columns.append(Column("Published R-1"))
    title = measured.title(f"ROUGE on {contest.label}", entries)
    notes = [legend(contest), *lower_is_better(further), *cells.one_seed(entries)]
    signature = cells.signature(entries) + cells.signed(further)
    table = Table("ranking", title, columns, rows, notes, signature)
    return _statement(contest), with_protocols(table, entries, after=len(columns) - 1)


def ablation_findings(table: Table) -> str:
    """From a table of differences."""
    tested = [row for row in table.rows if row.cells[2].value is not None]
    sure = [f"{row.cells[0].text} ({row.cells[2].text})" for row in tested if row.cells[2].marks]
    which = f": {', '.join(sure)}" * bool(sure)
    return f"{len(sure)} of {count(len(tested), 'variant')} changed ROUGE-1 beyond chance{which}."
