"""A whole study: trials side by side until the total is reached, and then the winner's test."""

import shutil
import socket
import threading
from contextlib import ExitStack
from pathlib import Path

import optuna

from harness.core.errors import Failed, InputError
from harness.core.files import cache_folder
from harness.core.processes import world_size
from harness.core.progress import Advance, Listener, ignore
from harness.measure.gpus import usable_gpus
from harness.run.options import RunOptions
from harness.run.pool import Pool, workers_for
from harness.studies.locks import FolderLocks
from harness.studies.record import StudyRecord, TrialRecord, described, ended_count, winner
from harness.studies.sampling import importances
from harness.studies.storage import Storage, open_storage
from harness.studies.study import Study
from harness.studies.trial import TrialRunner
from harness.studies.trials import Trials
from harness.studies.winner import digest_of_test_files, score_on_test

_IDLE_SECONDS = 0.5


def run_study(
    options: RunOptions,
    trials: int,
    *,
    workers: int | None = None,
    storage: str | None = None,
    space: Path | None = None,
    listener: Listener = ignore,
) -> tuple[StudyRecord, Path]:
    """The study's record and its folder. `options.systems` names the system, if anything does."""
    if world_size() > 1:
        raise InputError("A study does not run under torchrun. Spread it with --workers or --ray.")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = Study(options, space, listener)
    with _devices(study, workers), open_storage(storage, study.folder) as opened:
        study.prepare()
        with Pool(workers_for(options.ray, workers)) as pool:
            return _Search(study, opened, trials, pool, listener).run(), study.folder


def _devices(study: Study, workers: int | None) -> ExitStack:
    """A trial whose cost is an objective has a device to itself. Ray sees to that on its own."""
    if not study.space.cost or study.options.ray:
        return ExitStack()
    devices = [gpu.uuid for gpu in usable_gpus()] or ["cpu"]
    why = f"A trial whose {study.space.cost} is measured needs a device to itself"
    if (workers or 1) > len(devices):
        raise InputError(f"{why}. Give --workers at most {len(devices)}, or use --ray.")
    with ExitStack() as stack:
        for device in devices[:workers]:
            held = FolderLocks(cache_folder() / "devices").attempt(
                f"{socket.gethostname()}/{device}"
            )
            if held is None:
                raise InputError(
                    f"{why}, and another study is measuring on this machine's. Wait for it, or "
                    "give each command its own GPUs with CUDA_VISIBLE_DEVICES."
                )
            stack.enter_context(held)
        return stack.pop_all()


class _Search:
    def __init__(
        self, study: Study, storage: Storage, total: int, pool: Pool, listener: Listener
    ) -> None:
        self.study, self.pool, self.listener = study, pool, listener
        self.total = min(total, study.space.size() or total)
        self.record = study.record(storage.shown, self.total)
        self.trials = Trials(
            storage,
            study.name,
            study.space,
            bool(study.objective and study.objective.lower_is_better),
        )
        self.stop = threading.Event()

    def run(self) -> StudyRecord:
        self._announce()
        with self.trials.lock(self.trials.session):
            self._save()
            try:
                list(self.pool.each(self._work, range(len(self.pool))))
            finally:
                self.stop.set()
            self._test_winner()
        return self._save(ended=True)

    def _announce(self) -> None:
        study, earlier = self.study, self.study.earlier
        searched = "; ".join(f"{name} {values}" for name, values in self.record.space.items())
        self.listener(f"Studying {study.system} at {study.scale} scale: {searched}")
        if earlier and earlier.name != study.name:
            self.listener(
                "The data, space, settings or version differ from those of the last study here, so "
                f"this is another study. That one stays in {study.folder / earlier.name}."
            )
        if ended := ended_count(self.trials.records()):
            self.listener(f"{ended} of {max(ended, self.total)} trials are already done.")

    def _work(self, _: int) -> None:
        """Stays until every trial has ended, in case another worker is lost."""
        while not self.stop.is_set():
            if claim := self.trials.claim(self.total):
                with claim.held:
                    if claim.record.session:
                        self.listener(f"Trial {claim.record.number} was interrupted, and goes on.")
                    state = TrialRunner(self.study, claim, self.pool, self.listener, self.stop)()
                    self.listener(_outcome(self.trials.finish(claim, state)))
                self._save()
            elif any(trial.state == "running" for trial in self.trials.records()):
                self.stop.wait(_IDLE_SECONDS)
            else:
                return

    def _save(self, ended: bool = False) -> StudyRecord:
        """Write the record, and discard the weights that it shows to be of no more use."""
        with self.trials.lock("trials"):
            record = self.record
            record.trials, record.tests = self.trials.records(), self.trials.tests()
            if ended:
                record.importances = importances(self.study.space, record.trials)
            record.write(self.study.folder)
            self._discard(record.trials, ended)
            self.listener(Advance("Trials", ended_count(record.trials), self.total))
        return record

    def _discard(self, trials: list[TrialRecord], ended: bool) -> None:
        running = [trial for trial in trials if trial.state == "running"]
        if ended and not running:
            shutil.rmtree(self.study.work / "shared", ignore_errors=True)
        elif self.study.space.repeats_trainings():
            return
        kept = {trial.training for trial in [winner(trials), *running] if trial}
        for name in {trial.training for trial in trials} - kept - {""}:
            for part in ("checkpoint", "snapshots"):
                shutil.rmtree(self.study.training_folder(name) / part, ignore_errors=True)

    def _is_here(self, trial: TrialRecord) -> bool:
        """Whether this folder has its weights, if it has any."""
        folder = self.study.training_folder(trial.training)
        return not trial.training or trial.session == self.trials.session or folder.exists()

    def _test_winner(self) -> None:
        best = winner(self.trials.records())
        if best and not self._is_here(best):
            self.trials.lock(best.session).close()  # its own command tests it, if that is alive
        with self.trials.lock("test"):
            best = winner(self.trials.records())
            if best is None:
                return
            files = digest_of_test_files(self.study)
            if (best.number, files) in [(t.trial, t.files) for t in self.trials.tests()[-1:]]:
                return
            self.listener(f"Trial {best.number} wins, and meets the test set.")
            options = self.record.options_of(best)
            try:
                test = score_on_test(self.study, best.number, options, self.pool, self.listener)
                self.trials.add_test(test)
            except Failed as failure:
                self.record.test_failure = str(failure)


def _outcome(trial: TrialRecord) -> str:
    settings = described(trial.settings)
    if trial.state == "complete":
        return f"Trial {trial.number} ({settings}): {trial.judged:.2f}"
    if trial.state == "pruned":
        return f"Trial {trial.number} ({settings}): pruned at step {trial.pruned_at}"
    return f"Trial {trial.number} ({settings}) failed: {trial.reason}"
