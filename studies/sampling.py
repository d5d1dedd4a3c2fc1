"""What the trials so far say: where to try next, and which settings matter."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Literal

import optuna
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState, create_trial

from harness.studies.record import TrialRecord, ranked
from harness.studies.space import MEAN_ROUGE, Point, Space

Direction = Literal["minimize", "maximize"]

_RANDOM_TRIALS = 5  # Optuna's 10 would leave a short study all but random
_ATTEMPTS = 16
_RANDOM_ATTEMPTS = 200
_TOP = 0.25
_FEWEST_FOR_IMPORTANCE = 4


def directions(space: Space, lower_is_better: bool = False) -> list[Direction]:
    quality: Direction = "minimize" if lower_is_better else "maximize"
    return [quality, "minimize"] if space.cost else [quality]


def next_point(space: Space, trials: list[TrialRecord]) -> Point | None:
    """One that no trial has, or None if there is none left. The same trials give the same point."""
    tried = {tuple(trial.settings[name] for name in space.first) for trial in trials}
    sampled = () if space.grid else _samples(space, trials)
    candidates = chain([space.first], sampled, space.points())
    return next((p for p in candidates if tuple(p[n] for n in space.first) not in tried), None)


def _samples(space: Space, trials: list[TrialRecord]) -> Iterator[Point]:
    values = _values(trials)
    for attempt in range(_ATTEMPTS):
        # One seed for the whole study would repeat its first samples after each restart.
        seed = len(trials) * _ATTEMPTS + attempt
        study = _in_memory(space, trials, values, directions(space))
        study.sampler = TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        yield space.rounded(study.ask(space.distributions).params)
    study.sampler = RandomSampler(seed)
    for _ in range(_RANDOM_ATTEMPTS):
        yield space.rounded(study.ask(space.distributions).params)


def _values(trials: list[TrialRecord]) -> Callable[[TrialRecord], list[float]]:
    """Merit and cost. Pruned trials rank below complete ones, and failed ones below those."""
    widest = max((abs(trial.merit) for trial in trials), default=0)
    dearest = max((trial.cost or 0 for trial in trials), default=0)

    def values(trial: TrialRecord) -> list[float]:
        penalty = 0 if trial.state == "complete" else 2 * widest + 1
        return [trial.merit - penalty, dearest + 1 if trial.cost is None else trial.cost]

    return values


def _in_memory(
    space: Space,
    trials: list[TrialRecord],
    values: Callable[[TrialRecord], Sequence[float]],
    directions: list[Direction],
) -> optuna.Study:
    """A scratch study, so that a sample can be passed over without leaving a trial behind."""
    study = optuna.create_study(directions=directions)
    study.add_trials(
        create_trial(
            state=TrialState.RUNNING if trial.state == "running" else TrialState.COMPLETE,
            values=None if trial.state == "running" else values(trial)[: len(directions)],
            params=trial.settings,
            distributions=space.distributions,
        )
        for trial in trials
        if space.inside(trial.settings) == trial.settings
    )
    return study


def importances(space: Space, trials: list[TrialRecord]) -> dict[str, dict[str, float]]:
    """By objective, for each on which the best quarter of the trials stands out."""
    ended = [t for t in trials if t.state != "running" and space.inside(t.settings) == t.settings]
    values = _values(ended)
    found = {MEAN_ROUGE: _ped_anova(space, ended, lambda trial: [-values(trial)[0]])}
    if space.cost:
        found[space.cost] = _ped_anova(space, ranked(ended), lambda trial: values(trial)[1:])
    return {objective: shares for objective, shares in found.items() if shares}


def _ped_anova(
    space: Space, trials: list[TrialRecord], loss: Callable[[TrialRecord], list[float]]
) -> dict[str, float]:
    losses = sorted(map(loss, trials))
    if len(losses) < _FEWEST_FOR_IMPORTANCE or losses[int(_TOP * (len(losses) - 1))] == losses[-1]:
        return {}
    with warnings.catch_warnings(action="ignore"):
        return get_param_importances(
            _in_memory(space, trials, loss, ["minimize"]),
            evaluator=PedAnovaImportanceEvaluator(target_quantile=_TOP),
        )
