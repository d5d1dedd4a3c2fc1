"""A study in its storage, which any number of workers and commands share.

A worker holds a trial's lock for as long as it runs the trial. So a running trial whose lock is
free has lost its worker, and the next worker takes it up under the same number.
"""

import uuid
from contextlib import ExitStack
from typing import Any, NamedTuple

import optuna
from optuna.pruners import MedianPruner
from optuna.samplers import RandomSampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from harness.studies.record import TestRecord, TrialRecord
from harness.studies.sampling import directions, next_point
from harness.studies.space import Space
from harness.studies.storage import Storage

_COMPLETE_BEFORE_PRUNING = 3


class Claim(NamedTuple):
    trial: optuna.Trial
    record: TrialRecord
    held: ExitStack
    reported: dict[int, float]  # its intermediate values, by step

    def note(self, **fields: Any) -> None:
        for name, value in fields.items():
            self.trial.set_user_attr(name, value)


class Trials:
    def __init__(self, storage: Storage, name: str, space: Space, lower_is_better: bool) -> None:
        self._storage, self._name, self._space = storage, name, space
        self.session = uuid.uuid4().hex
        with self.lock("trials"):
            self._study = optuna.create_study(
                storage=storage.optuna,
                study_name=name,
                directions=directions(space, lower_is_better),
                sampler=RandomSampler(),  # never asked: trials are created with their settings
                pruner=MedianPruner(n_startup_trials=_COMPLETE_BEFORE_PRUNING),
                load_if_exists=True,
            )
        self._id = storage.optuna.get_study_id_from_name(name)

    def lock(self, what: str) -> ExitStack:
        return self._storage.locks.wait(f"{self._name}/{what}")

    def records(self) -> list[TrialRecord]:
        """Without any that another program added."""
        trials = self._study.get_trials(deepcopy=False)
        return [_record_of(trial) for trial in trials if "settings" in trial.user_attrs]

    def claim(self, total: int) -> Claim | None:
        """A trial that has lost its worker, or else a new one if the total allows."""
        with self.lock("trials"):
            trials = self.records()
            for trial in trials:
                if trial.state == "running" and (claim := self._take(trial.number)):
                    return claim
            point = next_point(self._space, trials) if len(trials) < total else None
            if point is None:
                return None
            inside = self._space.inside(point)
            created = self._storage.optuna.create_new_trial(  # in one write, settings and all
                self._id,
                create_trial(
                    state=TrialState.RUNNING,
                    params=inside,
                    distributions={name: self._space.distributions[name] for name in inside},
                    user_attrs={"settings": point},
                ),
            )
            return self._take(self._storage.optuna.get_trial_number_from_id(created))

    def _take(self, number: int) -> Claim | None:
        held = self._storage.locks.attempt(f"{self._name}/trial {number}")
        if held is None:
            return None
        with held:
            storage = self._storage.optuna
            identity = storage.get_trial_id_from_study_id_trial_number(self._id, number)
            stored = storage.get_trial(identity)
            record = _record_of(stored)
            if record.state != "running":  # it ended just before its lock came free
                return None
            storage.set_trial_user_attr(identity, "session", self.session)
            trial = optuna.Trial(self._study, identity)
            return Claim(trial, record, held.pop_all(), dict(stored.intermediate_values))

    def finish(self, claim: Claim, state: TrialState) -> TrialRecord:
        noted = claim.trial.user_attrs
        values = None
        if state == TrialState.COMPLETE:
            quality = noted.get("value", noted["rouge"])
            values = [quality, noted["cost"]] if self._space.cost else [quality]
        return _record_of(self._study.tell(claim.trial, values, state, skip_if_finished=True))

    def tests(self) -> list[TestRecord]:
        return [TestRecord(**each) for each in self._study.user_attrs.get("tests", [])]

    def add_test(self, test: TestRecord) -> None:
        tests = [each.model_dump(mode="json") for each in [*self.tests(), test]]
        self._study.set_user_attr("tests", tests)


def _record_of(trial: FrozenTrial) -> TrialRecord:
    known = {"number": trial.number, "state": trial.state.name.lower()}
    return TrialRecord.model_validate(trial.user_attrs | known)
