"""A run against its repetition: what differed in the making, and each row's scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.core.documents import COMBINED
from harness.core.metric import STANDARD
from harness.reports import cells
from harness.reports.model import Cell, Column, Paragraph, Report, Row, Section, Table, number
from harness.reports.text import count
from harness.store.folder import RunFolder
from harness.store.records import Result, Run

_MADE = {"data": "training or validation files", "weights": "pretrained weights", "code": "code"}


class Repeated(NamedTuple):
    run: Run
    row: Result


def differences(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Between two environments."""
    changed = [name for name in then if then[name] != now.get(name, then[name])]
    return [f"{name} was {then[name]}, and is {now[name]}." for name in changed]


def rerun_report(
    original: RunFolder, stored: Run, folder: RunFolder, repeated: Sequence[Repeated]
) -> tuple[Report, bool]:
    """And whether each row that had a result has one again."""
    now = {(row.system, row.corpus, row.seed): row for _, row in repeated if row.status == "done"}
    done = [row for row in stored.results if row.status == "done"]
    pairs = [(row, now.get((row.system, row.corpus, row.seed))) for row in done]
    rows, same, widest = [], 0, 0.0
    for then, again in pairs:
        figures = [cells.FAILED] * 5
        if again:
            gaps = [getattr(again, name) - getattr(then, name) for name in STANDARD]
            summaries = _summaries(original, then), _summaries(folder, again)
            share = len({*summaries[0]} & {*summaries[1]}) / len({*summaries[0]})
            same += share == 1 and not any(gaps)
            widest = max(widest, *map(abs, gaps))
            figures = [number(again.rouge1), *(number(gap, "+.2f") for gap in gaps)]
            figures.append(number(100 * share, ".1f"))
        name = Cell(then.system + f" (seed {then.seed})" * bool(then.seed))
        rows += [Row([name, number(then.rouge1), *figures])] * (then.corpus == COMBINED)
    columns = [Column("System", numeric=False), Column("Then", "R-1"), Column("Now", "R-1")]
    columns += [*cells.metric_columns("Difference"), Column("Same summaries %")]
    missing = sum(again is None for _, again in pairs)
    verdict = f"{same} of {count(len(pairs), 'result')} came out exactly as before."
    verdict += f" The others differ by at most {widest:.2f}." * (same + missing < len(pairs))
    verdict += f" {missing} could not be repeated." * bool(missing)
    changes = _changes(original, stored, pairs, repeated)
    notes = [Paragraph(text, warning=True) for text in changes]
    blocks = [Paragraph(verdict), *(notes or [Paragraph("The data and environment are the same.")])]
    table = Table("rerun", "On all test documents", columns, rows)
    title = f"{original.path}, repeated in {folder.path}"
    return Report(title, [Section("Then and now", [*blocks, table])]), not missing


def _summaries(folder: RunFolder, row: Result) -> list[tuple[str, ...]]:
    stored = folder.predictions(row).select(["id", "sentences"]).to_pylist()
    return [(each["id"], *each["sentences"]) for each in stored]


def _changes(
    original: RunFolder,
    stored: Run,
    pairs: Sequence[tuple[Result, Result | None]],
    repeated: Sequence[Repeated],
) -> list[str]:
    changes = []
    test = stored.data.test_digest or original.test_documents(stored).digest
    for run, _ in repeated:
        changes += differences(stored.environment, run.environment)
        changes += ["The test documents differ, in text or sentences."] * (
            run.data.test_digest != test
        )
    for field, words in _MADE.items():
        names = [
            then.system
            for then, again in pairs
            if again
            and getattr(then.provenance, field) not in ("", getattr(again.provenance, field))
        ]
        changes += [f"Other {words}: {', '.join(dict.fromkeys(names))}."] * bool(names)
    return [*dict.fromkeys(changes)]
