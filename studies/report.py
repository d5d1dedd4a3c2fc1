"""Turns a study's record into a `Report`."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harness.core.metric import STANDARD
from harness.reports.cells import FAILED, failure, magnitude, metric_columns
from harness.reports.model import (
    Block,
    Cell,
    Column,
    Command,
    Paragraph,
    Report,
    Row,
    Section,
    Table,
    number,
)
from harness.reports.text import count
from harness.run.options import spelled
from harness.studies import plots
from harness.studies.record import (
    StudyRecord,
    TestRecord,
    TrialRecord,
    described,
    pareto_front,
    winner,
)

_STATES = {"complete": "complete", "pruned": "pruned", "fail": "failed", "running": "unfinished"}
_COSTS = {
    "time": "Time is that of the training and of scoring the validation split",
    "memory": "Memory is the peak of the GPU's allocator, or of the resident set on a CPU",
}


def study_report(study: StudyRecord) -> Report:
    sections = [_overview(study), Section("Trials", [_trials(study)] if study.trials else [])]
    if best := winner(study.trials):
        sections += [_analysis(study), _front(study), _winner(study, best)]
    title = _titled(study, f"Study of {study.system}")
    return Report(title, [section for section in sections if section.blocks])


def _titled(study: StudyRecord, title: str) -> str:
    return f"{title} ({', '.join(study.caveats)})" if study.caveats else title


def _overview(study: StudyRecord) -> Section:
    states: Counter[str] = Counter(trial.state for trial in study.trials)
    tally = ", ".join(f"{states[state]} {word}" for state, word in _STATES.items() if states[state])
    first = "the paper's setting"
    if study.scale != "paper":
        first = f"the {study.scale} scale's default, which stands in for the paper's setting"
    elif study.system != "long-trans-extr":
        first = "the system's default setting"
    if study.options.settings:
        first += f", with {described(study.options.settings)} as in every trial"
    judge = study.judged_by if study.objective else "the mean of ROUGE-1, ROUGE-2 and ROUGE-L"
    searched = "; ".join(f"{name} {values}" for name, values in study.space.items())
    blocks: list[Block] = [
        Paragraph(
            f"{count(len(study.trials), 'trial')}{f' ({tally})' if tally else ''} at {study.scale} "
            f"scale, judged by {judge} on "
            f"{count(study.validation_documents, 'validation document')} of {study.data}"
            f"{f', and by {study.cost}' if study.cost else ''}. Trial 0 is {first}."
        ),
        Paragraph(f"{'The grid' if study.grid else 'Searched by TPE'}: {searched}."),
    ]
    if study.size and study.size <= len(study.trials):
        blocks.append(Paragraph("Every combination has been tried."))
    elif study.grid:
        text = f"The grid is not covered: that takes --trials {study.size}."
        blocks.append(Paragraph(text, warning=True))
    if not study.is_finished():
        text = f"The study has not reached its {study.total} trials. The same command goes on."
        blocks.append(Paragraph(text, warning=True))
    elif not states["complete"]:
        text = "No trial completed, so there is no winner. The table's notes say why."
        blocks.append(Paragraph(text, warning=True))
    blocks += [
        Paragraph(f"The Optuna study is {study.name}. To browse it:"),
        Command(shlex.join(["optuna-dashboard", study.storage])),
    ]
    return Section("The study", blocks)


def _setting(value: object) -> Cell:
    numeric = isinstance(value, int | float) and not isinstance(value, bool)
    return Cell(spelled(value), float(value) if numeric else None)  # type: ignore[arg-type]


def _table(study: StudyRecord, name: str, title: str, trials: list[TrialRecord]) -> Table:
    best = winner(study.trials)
    columns = [Column("Trial", numeric=False)]
    for setting in study.space:
        words = any(isinstance(trial.settings[setting], str) for trial in trials)
        columns.append(Column(setting, numeric=not words))
    columns += [
        *metric_columns("Validation"),
        Column(study.judged_by if study.objective else "Mean", "Validation"),
    ]
    columns += [Column(plots.COSTS[study.cost])] if study.cost else []
    rows = []
    for trial in trials:
        cells = [Cell(str(trial.number)), *(_setting(trial.settings[s]) for s in study.space)]
        if trial.state == "complete":
            mean = replace(number(trial.judged), marks="!" * trial.collapsed)
            cells += [*map(number, trial.scores), mean]
            cells += [magnitude(trial.cost)] if study.cost else []
        else:
            cells.append(
                FAILED if trial.state == "fail" else Cell(_STATES[trial.state], style="faint")
            )
        cells += [Cell()] * (len(columns) - len(cells))
        rows.append(
            Row([replace(c, style="strong") if c.text and trial is best else c for c in cells])
        )
    return Table(name, _titled(study, title), columns, rows, signature=study.signature)


def _grouped(study: StudyRecord, field: str) -> Iterator[tuple[str, Any]]:
    """The trials that have each value of a field, in words, with that value."""
    numbers: dict[Any, list[str]] = {}
    for trial in study.trials:
        if value := getattr(trial, field):
            numbers.setdefault(value, []).append(str(trial.number))
    for value, which in numbers.items():
        yield f"Trial{'s' * (len(which) > 1)} {', '.join(which)}", value


def _trials(study: StudyRecord) -> Table:
    notes = ["The winner is in bold."] if winner(study.trials) else []
    if any(trial.collapsed and trial.state == "complete" for trial in study.trials):
        notes.append("! The training collapsed: every sentence gets nearly the same score.")
    notes += [
        f"{which} lay below the complete trials' median at step {step:,}."
        for which, step in _grouped(study, "pruned_at")
    ]
    notes += [
        f"{which} resumed from step {step:,}."
        for which, step in _grouped(study, "resumed_from_step")
    ]
    notes += [failure(which, reason) for which, reason in _grouped(study, "reason")]
    return replace(_table(study, "trials", "Trials", study.trials), notes=notes)


def _analysis(study: StudyRecord) -> Section:
    leaders: list[TrialRecord] = []
    for trial in study.trials:
        if winner([*leaders[-1:], trial]) is trial:
            leaders.append(trial)
    steps = ", ".join(f"{trial.judged:.2f} (trial {trial.number})" for trial in leaders)
    blocks: list[Block] = [Paragraph(f"History of the best: {steps}."), plots.history(study)]
    if study.importances:
        names = [study.judged_by if name == "rouge" else name for name in study.importances]
        shares = list(study.importances.values())
        rows = [
            Row([Cell(name), *(number(100 * each[name], ".0f") for each in shares)])
            for name in shares[0]
        ]
        note = (
            "PED-ANOVA: how far the best quarter of the trials differs from all of them in each "
            f"setting. For {study.judged_by}, pruned and failed trials rank last. With a few dozen "
            "trials or fewer, this is only a hint."
        )
        columns = [Column("Setting", numeric=False), *(Column(f"For {n} (%)") for n in names)]
        table = Table("importances", "Importances", columns, rows, [note], study.signature)
        blocks += [table, plots.importances(study)]
    else:
        blocks.append(Paragraph("Importances need a finished study of four trials that differ."))
    return Section("What mattered", [*blocks, *plots.settings(study)])


def _front(study: StudyRecord) -> Section:
    if not study.cost:
        return Section("Pareto front", [])
    hardware = " and ".join(dict.fromkeys(t.hardware for t in study.trials if t.hardware))
    notes = [
        f"No other trial is as good on {study.judged_by} and {study.cost} and better on one.",
        f"{_COSTS[study.cost]}, measured once on {hardware}. No two trials shared a device or "
        "the frozen encoder's output. Other programs on the machine were not watched.",
    ]
    table = _table(study, "pareto", "Pareto front", pareto_front(study.trials))
    return Section("Pareto front", [replace(table, notes=notes), plots.front(study)])


def _winner(study: StudyRecord, best: TrialRecord) -> Section:
    text = f"Trial {best.number} ({described(best.settings)}) has the best validation"
    text += f" {study.judged_by}, {best.judged:.2f}"
    first = study.trials[0]
    if first is not best and first.state == "complete":
        text += (
            f", against {first.judged:.2f} for trial 0. Choosing the best of several flatters "
            "that gain"
        )
    blocks: list[Block] = [Paragraph(f"{text}.")]
    if study.test_failure:
        blocks.append(Paragraph(failure("Its test", study.test_failure), warning=True))
    elif test := study.test():
        blocks.append(_test(study, test))
    if len(study.tests) > 1:
        which = ", ".join(str(test.trial) for test in study.tests)
        text = (
            f"The test set has been scored {len(study.tests)} times (trials {which}), as the study "
            "was extended or the test files changed."
        )
        blocks.append(Paragraph(text, warning=True))
    # Another number of threads would round differently, and training magnifies that.
    threads = f"OMP_NUM_THREADS={best.threads} " if best.threads else ""
    blocks += [Paragraph("To run it again:"), Command(threads + study.options_of(best).command())]
    return Section("The winner" if study.is_finished() else "The best so far", blocks)


def _test(study: StudyRecord, test: TestRecord) -> Table:
    rows = [
        Row(
            [
                Cell(each.corpus),
                number(each.documents, ",d"),
                *(
                    replace(number(score), interval=interval)
                    for score, interval in zip(each.scores, each.intervals, strict=True)
                ),
            ]
        )
        for each in test.corpora
    ]
    columns = [Column("Corpus", numeric=False), Column("Documents"), *metric_columns()]
    columns += [Column(study.judged_by)] * (len(test.corpora[0].scores) > len(STANDARD))
    notes = ["± is half the 95% interval over documents, for one seed."]
    if test.retrained:
        notes.append("The trial's checkpoint was not in this folder, so it was trained again.")
    title = _titled(study, f"Trial {test.trial} on the test set")
    return Table("test", title, columns, rows, notes, test.signature)
