"""Where the rows of a table were not made alike, which the table then says on those rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from harness.core.settings import EXECUTION
from harness.reports.measured import Seeds
from harness.reports.model import Cell, Column, Row, Table
from harness.store.records import Result

_NOTES = {
    "†": "† is kept from an earlier command, differs as its row says, and does not compete.",
    "‡": "‡ sees the references, so it is a bound and does not compete.",
    "§": "§ collapsed in training: it gives every sentence nearly the same score.",
    "¶": "¶ was best before its encoder unfroze, so the tested encoder is not fine-tuned.",
}


def with_protocols(table: Table, entries: Sequence[Seeds], after: int) -> Table:
    """`entries` has each row's. A column follows `after` others, if any differs."""
    results = [entry.first for entry in entries]
    texts = [", ".join(_differences(entry.first, results)) for entry in entries]
    rows = []
    for row, entry, text in zip(table.rows, entries, texts, strict=True):
        name, *others = row.cells
        others[after:after] = [Cell(text)] * any(texts)
        rows.append(Row([replace(name, marks=mark_of(entry)), *others], row.group, entry.signature))
    columns = [*table.columns]
    columns[after + 1 : after + 1] = [Column("Differs in", numeric=False)] * any(texts)
    notes = notes_on_marks(row.cells[0].marks for row in rows)
    return replace(table, columns=columns, rows=rows, notes=[*table.notes, *notes])


def mark_of(entry: Seeds) -> str:
    trainings = [result.training for result in entry.done if result.training]
    best = (v for each in trainings for v in each.validations if v.step == each.best_step)
    return (
        "†" * bool(entry.first.outdated)
        + "‡" * entry.first.description.sees_references
        + "§" * any(training.collapsed for training in trainings)
        + "¶" * any(validation.phase == "frozen" for validation in best)
    )


def notes_on_marks(marks: Iterable[str]) -> list[str]:
    shown = "".join(marks)
    return [note for mark, note in _NOTES.items() if mark in shown]


def is_baseline_of(baseline: Result, variant: Result) -> bool:
    """Whether the variant's own changes are all that lies between them."""
    varied = {*variant.changes, *EXECUTION}
    if "auto" in _asked(baseline).values():  # each then has a length of its own
        varied.add("sentences")
    if "device" in variant.changes:
        varied.add("precision")
    made = ["code", "data", "splitter"] + ["weights"] * varied.isdisjoint({"encoder", "vectors"})
    if not (baseline.training and variant.training):  # `auto` alone may have read more data
        made.remove("data")
    settings = (baseline.settings.keys() & variant.settings.keys()) - varied
    return all(baseline.settings[name] == variant.settings[name] for name in settings) and all(
        getattr(baseline.provenance, name) == getattr(variant.provenance, name) for name in made
    )


def _asked(result: Result) -> dict[str, Any]:
    asked = {key.rpartition(".")[2]: value for key, value in result.provenance.asked.items()}
    return {name: value for name, value in asked.items() if name not in EXECUTION}


def _differences(result: Result, results: Sequence[Result]) -> list[str]:
    """What was asked of this row and not of all that have the setting, and what outdates it."""

    def is_general(name: str, value: Any) -> bool:
        peers = (other for other in results if name in other.settings and not other.outdated)
        return all(str(_asked(other).get(name)) == str(value) for other in peers)

    own = {name: value for name, value in _asked(result).items() if name not in result.changes}
    shown = {name: f"{name}={value}" for name, value in own.items() if not is_general(name, value)}
    return [*(shown | {text.partition("=")[0]: text for text in result.outdated}).values()]
