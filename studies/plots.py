"""A study's plots."""

from collections.abc import Iterator
from typing import Any

from harness.reports.model import Panel, Plot, Series
from harness.run.options import spelled
from harness.studies.record import StudyRecord, TrialRecord, pareto_front, winner

COSTS = {"time": "Time (s)", "memory": "Memory (MiB)"}
_PANELS = 3  # in one plot
_TICKS = 12


def _in_state(study: StudyRecord, state: str) -> list[TrialRecord]:
    return [trial for trial in study.trials if trial.state == state]


def _axis(study: StudyRecord) -> str:
    return f"Validation {study.judged_by}"


def _judged(trials: list[TrialRecord]) -> list[float]:
    return [trial.judged or 0 for trial in trials]


def history(study: StudyRecord) -> Plot:
    complete, pruned = _in_state(study, "complete"), _in_state(study, "pruned")
    numbers = [trial.number for trial in complete]
    since = [trial for trial in study.trials if trial.number >= numbers[0]]
    best = [winner(since[:end]) or since[0] for end in range(1, len(since) + 1)]
    series = [
        Series("Best so far", [trial.number for trial in since], _judged(best), kind="line"),
        Series("Complete", numbers, _judged(complete)),
        Series("Pruned (as it stood)", [trial.number for trial in pruned], _judged(pruned)),
    ]
    end = study.trials[-1].number + 1
    ticks = range(0, end, -(-end // _TICKS))
    panel = Panel(
        "scatter", "Trial", _axis(study), [each for each in series if each.x], x_ticks=ticks
    )
    return Plot("history", "History", [panel])


def importances(study: StudyRecord) -> Plot:
    panels = [
        Panel(
            "bar",
            "",
            f"Importance for {study.judged_by if objective == 'rouge' else objective} (%)",
            [Series("", list(shares), [100 * share for share in shares.values()])],
        )
        for objective, shares in study.importances.items()
    ]
    return Plot("importances", "Importance of each setting", panels)


def front(study: StudyRecord) -> Plot:
    assert study.cost is not None
    best = pareto_front(study.trials)
    others = [trial for trial in _in_state(study, "complete") if trial not in best]

    def series(label: str, trials: list[TrialRecord], **style: Any) -> Series:
        return Series(label, [trial.cost or 0 for trial in trials], _judged(trials), **style)

    drawn = [series("Pareto front", best, labels=[f"trial {t.number}" for t in best], kind="line")]
    drawn += [series("Other trials", others)] if others else []
    panel = Panel("scatter", COSTS[study.cost], _axis(study), drawn)
    return Plot("pareto", f"{study.judged_by} against {study.cost}", [panel])


def settings(study: StudyRecord) -> Iterator[Plot]:
    """Learning rate by depth where both are searched, and ROUGE by each other setting."""
    rates = [name for name in ("frozen_rate", "rate") if name in study.space]
    others = list(study.space)
    if rates and "depth" in study.space:
        panels = [_rate_by_depth(study, rate) for rate in rates]
        yield Plot("rate-by-depth", "Learning rate by depth", panels)
        others = [name for name in others if name not in (*rates, "depth")]
    for number, start in enumerate(range(0, len(others), _PANELS), 1):
        names = others[start : start + _PANELS]
        panels = [_by_setting(study, name) for name in names]
        yield Plot(f"settings-{number}", f"{study.judged_by} by {', '.join(names)}", panels)


def _rate_by_depth(study: StudyRecord, rate: str) -> Panel:
    def series(label: str, state: str) -> Series:
        trials = _in_state(study, state)
        depths, rates = ([trial.settings[name] for trial in trials] for name in ("depth", rate))
        return Series(label, depths, rates, shades=_judged(trials) if state == "complete" else ())

    drawn = [series("Complete", "complete"), series("Pruned", "pruned"), series("Failed", "fail")]
    depths = sorted({trial.settings["depth"] for trial in study.trials})
    shown = [each for each in drawn if each.x]
    return Panel(
        "scatter", "depth", rate, shown, log_y=True, x_ticks=depths, shade_label=_axis(study)
    )


def _by_setting(study: StudyRecord, name: str) -> Panel:
    complete = _in_state(study, "complete")
    values: list[Any] = [trial.settings[name] for trial in complete]
    if not all(type(value) in (int, float) for value in values):
        return Panel(
            "scatter", name, _axis(study), [Series("", [*map(spelled, values)], _judged(complete))]
        )
    ticks = sorted(set(values))
    return Panel(
        "scatter",
        name,
        _axis(study),
        [Series("", values, _judged(complete))],
        log_x=name in study.logarithmic and ticks[0] > 0,
        x_ticks=ticks if len(ticks) <= _TICKS // 2 and type(ticks[0]) is int else (),
    )
