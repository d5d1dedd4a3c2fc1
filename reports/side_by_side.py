"""Several runs in one report, with paired tests wherever their test sets are the same."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from harness.core.errors import InputError
from harness.core.metric import STANDARD
from harness.metrics.statistics import ALPHA, holm
from harness.reports import cells
from harness.reports.measured import Measured, Seeds
from harness.reports.model import Block, Cell, Column, Paragraph, Report, Row, Section, Table
from harness.reports.protocol import mark_of, notes_on_marks
from harness.reports.sections.scores import SYSTEM, legend, score_cells

Runs = dict[str, Measured]


def side_by_side(folders: Sequence[Path]) -> Report:
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("A folder is named twice. Name each run once.")
    names = [folder.resolve().name for folder in folders]
    labels = names if len({*names}) == len(names) else [*map(str, folders)]
    runs = {label: Measured(folder) for label, folder in zip(labels, folders, strict=True)}
    terms = {label: (run.test_digest, run.run.rouge) for label, run in runs.items()}
    groups = [[*alike] for _, alike in groupby(sorted(runs, key=terms.__getitem__), terms.get)]
    blocks: list[Block] = [_scores(runs)]
    for number, group in enumerate((each for each in groups if len(each) > 1), 1):
        blocks.append(
            _pairs({label: runs[label] for label in group}, "pairs" + f"-{number}" * (number > 1))
        )
    if len(groups) > 1:
        apart = "; ".join(" and ".join(group) for group in groups)
        text = f"These differ in test set or ROUGE profile, so no test spans them: {apart}."
        blocks.append(Paragraph(text))
    return Report(f"{len(runs)} runs side by side", [Section("Scores", blocks)])


def _scores(runs: Runs) -> Table:
    names = dict.fromkeys(name for run in runs.values() for name in run.main.in_order())
    rows = []
    for name in names:
        figures = []
        for run in runs.values():
            first, *others = score_cells(run.main, name)
            marks = mark_of(entry) if (entry := run.main.entries.get(name)) else ""
            figures += [replace(first, marks=first.marks + marks), *others]
        rows.append(Row([Cell(name), *figures]))
    columns = [column for label in runs for column in cells.metric_columns(label)]
    notes = [f"{legend(next(iter(runs.values())).main)} Marks hold within a run."]
    notes += notes_on_marks(cell.marks for row in rows for cell in row.cells)
    for label, run in runs.items():
        entries = run.main.entries.values()
        notes += [run.title(f"{label}: {cells.signature(entries)}", entries)]
        notes += cells.failures(entries)
    return Table("runs", "ROUGE by system and run", [SYSTEM, *columns], rows, notes)


def _pairs(runs: Runs, slug: str) -> Table:
    """Each system against its first appearance, and each run's best against the first's."""
    (first, reference), *later = runs.items()
    pairs: dict[tuple[str, str], tuple[Seeds, Seeds]] = {}
    for label, run in later:
        for name, entry in run.main.finished.items():
            earliest = next(each for each in runs if name in runs[each].main.finished)
            if earliest != label:
                pairs[name, f"{label} - {earliest}"] = entry, runs[earliest].main.finished[name]
        ours, theirs = run.main.best(), reference.main.best()
        if ours and theirs and ours != theirs:
            both = run.main.finished[ours], reference.main.finished[theirs]
            pairs[f"{ours} - {theirs}", f"{label} - {first}"] = both
    found = [replace(a, further=[]).minus(replace(b, further=[])) for a, b in pairs.values()]
    rows = []
    for (name, group), each, p in zip(pairs, found, holm([e.p_value for e in found]), strict=True):
        figures = [
            replace(cells.estimate(each, metric, "+.2f"), marks="*" * bool(p[metric] < ALPHA))
            for metric in range(len(STANDARD))
        ]
        rows.append(Row([Cell(name), *figures, cells.p_value(p[0])], group))
    columns = [SYSTEM, *cells.metric_columns("Difference"), Column("p of R-1")]
    note = (
        "A row with two names is of each run's best system. * and p are from paired tests with "
        "Holm's correction over this table; ± is half the uncorrected 95% interval."
    )
    return Table(slug, "Differences on the same test set", columns, rows, [note])
