import math
import tomllib

import numpy as np
import optuna
import pytest

from harness.core.errors import InputError
from harness.core.settings import checked
from harness.studies.record import TrialRecord, pareto_front, winner
from harness.studies.sampling import importances, next_point
from harness.studies.space import Space, SpaceFile, default_space
from tests.baselines.trained import make_system

optuna.logging.set_verbosity(optuna.logging.ERROR)


def space_of(text=None, system="long-trans-extr", fixed=()):
    defaults = make_system(system, "paper", {}).settings
    if text is None:
        return Space(default_space(system, defaults, fixed), defaults, "default")
    return Space(checked(SpaceFile, tomllib.loads(text), "file"), defaults, "file")


def search(space, count, value=lambda point: 30.0):
    trials = []
    while len(trials) < count and (point := next_point(space, trials)):
        trials.append(
            TrialRecord(number=len(trials), state="complete", settings=point, rouge=value(point))
        )
    return trials


def test_the_default_space_is_both_rates_and_the_depth_from_the_papers_setting():
    space = space_of()
    assert space.description() == {
        "frozen_rate": "0.0003 to 0.03 (log)",
        "rate": "3e-06 to 0.0003 (log)",
        "depth": "0 to 6",
    }
    assert next_point(space, []) == {"frozen_rate": 3e-3, "rate": 3e-5, "depth": 2}
    assert list(space_of(system="bertsumext").first) == ["rate"]
    assert list(space_of(fixed={"depth": 1}).first) == ["frozen_rate", "rate"]
    assert list(space_of(system="long-trans-plus").first) == ["rate", "depth"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[space]\ndeptth = [1]", "Did you mean 'depth'"),
        ("[space]\ndepth = 2", "list of choices"),
        ("[space]\ndepth = []", "list of choices"),
        ("[space]\ndepth = [-1, 2]", "depth is -1"),
        ("[space]\ndepth = {low = 3, high = 1}", "below high"),
        ("[space]\ndepth = {low = 0.5, high = 3}", "depth is 0.5"),
        ("[space]\ndepth = {low = 0, high = 3, log = true}", "above 0"),
        ("[space]\ndepth = {low = 0, hihg = 3}", "high"),
        ("[space]\nrate = {low = 0, high = 1}", "rate is 0"),
        ("[space]\nrate = {low = 1e-5, high = inf}", "finite"),
        ("[space]\nwindow = {low = 2, high = 8}", "multiple of 2"),
        ("[space]\nblocking = {low = 0, high = 1}", "list of choices"),
        ("grid = true\n[space]\nrate = {low = 1e-5, high = 1e-3}", "a grid needs"),
        ('objectives = ["time"]\n[space]\ndepth = [1]', '"rouge", "time"'),
        ("depth = [1]", "space"),
    ],
)
def test_a_bad_space_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        space_of(text)


@pytest.mark.parametrize("grid", ["true", "false"])
def test_a_finite_space_is_tried_once_each_after_the_default(grid):
    space = space_of(
        f'grid = {grid}\n[space]\nsentences = [2, "auto"]\nwindow = ["none", 64]\n'
        "depth = {low = 0, high = 5, step = 2}"
    )
    points = [tuple(trial.settings.values()) for trial in search(space, 99)]
    assert points[0] == (3, None, 2)
    assert len(points) == space.size() == 13
    assert set(points[1:]) == {
        (s, w, d) for s in (2, "auto") for w in (None, 64) for d in (0, 2, 4)
    }


def test_rounding_stays_in_a_narrow_range():
    space = space_of("[space]\nclip = {low = 0.99991, high = 0.99999}")
    values = [trial.settings["clip"] for trial in search(space, 10)[1:]]
    assert len(set(values)) == 9
    assert all(0.99991 <= value <= 0.99999 for value in values)


def test_the_search_closes_in_and_finds_what_matters():
    def miss(point):
        return abs(math.log10(point["rate"] / 1e-4))

    space = space_of()
    trials = search(space, 40, lambda point: 30 - miss(point))
    misses = [miss(trial.settings) for trial in trials]
    assert np.median(misses[20:]) < 0.25  # 0.52 for random samples
    shares = importances(space, trials)["rouge"]
    assert max(shares, key=shares.get) == "rate"
    assert sum(shares.values()) == pytest.approx(1)
    assert importances(space, search(space, 6)) == {}  # all equal


def test_the_front_is_the_trials_that_none_dominates():
    rng = np.random.default_rng(0)
    for _ in range(100):
        trials = [
            TrialRecord(number=number, state="complete", settings={}, rouge=rouge, cost=cost)
            for number, (rouge, cost) in enumerate(rng.integers(1, 6, (8, 2)).tolist())
        ]
        undominated = {
            a.number
            for a in trials
            if not any(
                b.rouge >= a.rouge and b.cost <= a.cost and (b.rouge, b.cost) != (a.rouge, a.cost)
                for b in trials
            )
        }
        assert {trial.number for trial in pareto_front(trials)} == undominated
        assert winner(trials).number in undominated
