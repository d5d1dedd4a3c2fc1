"""A whole study: trials side by side until the total is reached, and then the winner's test."""

import shutil
import socket
import threading
from contextlib import ExitStack
from pathlib import Path

import optuna

from harness.errors import InputError
from harness.files import cache_folder
from harness.measure.machine import usable_gpus
from harness.options import RunOptions
from harness.processes import world_size
from harness.progress import Advance, Listener, ignore
from harness.run.pool import Pool, TaskFailed, workers_for
from harness.system import SNAPSHOTS
from studies.ledger import Ledger
from studies.locks import FolderLocks
from studies.record import StudyRecord, TrialRecord, described, ended_count, winner
from studies.sampling import importances
from studies.storage import Storage, open_storage
from studies.subject import Subject
from studies.trial import TrialRunner
from studies.winner import digest_of_test_files, score_on_test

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
    subject = Subject(options, space, listener)
    with _devices(subject, workers), open_storage(storage, subject.folder) as opened:
        subject.prepare()
        with Pool(workers_for(options.ray, workers)) as pool:
            return _Search(subject, opened, trials, pool, listener).run(), subject.folder


def _devices(subject: Subject, workers: int | None) -> ExitStack:
    """A trial whose cost is an objective has a device to itself. Ray sees to that on its own."""
    if not subject.space.cost or subject.options.ray:
        return ExitStack()
    devices = usable_gpus() or ["cpu"]
    why = f"A trial whose {subject.space.cost} is measured needs a device to itself"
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
        self, subject: Subject, storage: Storage, total: int, pool: Pool, listener: Listener
    ) -> None:
        self.subject, self.pool, self.listener = subject, pool, listener
        self.total = min(total, subject.space.size() or total)
        self.record = subject.record(storage.shown, self.total)
        self.ledger = Ledger(storage, subject.name, subject.space)
        self.stop = threading.Event()

    def run(self) -> StudyRecord:
        self._announce()
        with self.ledger.lock(self.ledger.session):
            self._save()
            try:
                list(self.pool.each(self._work, range(len(self.pool))))
            finally:
                self.stop.set()
            self._test_winner()
        return self._save(ended=True)

    def _announce(self) -> None:
        subject, earlier = self.subject, self.subject.earlier
        searched = "; ".join(f"{name} {values}" for name, values in self.record.space.items())
        self.listener(f"Studying {subject.system} at {subject.scale} scale: {searched}")
        if earlier and earlier.name != subject.name:
            self.listener(
                "The data, space, settings or code differ from those of the last study here, so "
                f"this is another study. That one stays in {subject.folder / earlier.name}."
            )
        if ended := ended_count(self.ledger.trials()):
            self.listener(f"{ended} of {max(ended, self.total)} trials are already done.")

    def _work(self, _: int) -> None:
        """Stays until every trial has ended, in case another worker is lost."""
        while not self.stop.is_set():
            if claim := self.ledger.claim(self.total):
                with claim.held:
                    if claim.record.session:
                        self.listener(f"Trial {claim.record.number} was interrupted, and goes on.")
                    state = TrialRunner(self.subject, claim, self.pool, self.listener, self.stop)()
                    self.listener(_outcome(self.ledger.finish(claim, state)))
                self._save()
            elif any(trial.state == "running" for trial in self.ledger.trials()):
                self.stop.wait(_IDLE_SECONDS)
            else:
                return

    def _save(self, ended: bool = False) -> StudyRecord:
        """Write the record, and discard the weights that it shows to be of no more use."""
        with self.ledger.lock("trials"):
            record = self.record
            record.trials, record.tests = self.ledger.trials(), self.ledger.tests()
            if ended:
                record.importances = importances(self.subject.space, record.trials)
            record.write(self.subject.folder)
            self._discard(record.trials, ended)
            self.listener(Advance("Trials", ended_count(record.trials), self.total))
        return record

    def _discard(self, trials: list[TrialRecord], ended: bool) -> None:
        running = [trial for trial in trials if trial.state == "running"]
        if ended and not running:
            shutil.rmtree(self.subject.work / "shared", ignore_errors=True)
        elif self.subject.space.repeats_trainings():
            return
        kept = {trial.training for trial in [winner(trials), *running] if trial}
        for name in {trial.training for trial in trials} - kept - {""}:
            for part in ("checkpoint", SNAPSHOTS):
                shutil.rmtree(self.subject.training_folder(name) / part, ignore_errors=True)

    def _is_here(self, trial: TrialRecord) -> bool:
        """Whether this folder has its weights, if it has any."""
        folder = self.subject.training_folder(trial.training)
        return not trial.training or trial.session == self.ledger.session or folder.exists()

    def _test_winner(self) -> None:
        best = winner(self.ledger.trials())
        if best and not self._is_here(best):
            self.ledger.lock(best.session).close()  # its own command tests it, if that is alive
        with self.ledger.lock("test"):
            best = winner(self.ledger.trials())
            if best is None:
                return
            files = digest_of_test_files(self.subject)
            if (best.number, files) in [(t.trial, t.files) for t in self.ledger.tests()[-1:]]:
                return
            self.listener(f"Trial {best.number} wins, and meets the test set.")
            options = self.record.options_of(best)
            try:
                test = score_on_test(self.subject, best.number, options, self.pool, self.listener)
                self.ledger.add_test(test)
            except TaskFailed as failure:
                self.record.test_failure = str(failure)


def _outcome(trial: TrialRecord) -> str:
    settings = described(trial.settings)
    if trial.state == "complete":
        return f"Trial {trial.number} ({settings}): {trial.rouge:.2f}"
    if trial.state == "pruned":
        return f"Trial {trial.number} ({settings}): pruned at step {trial.pruned_at}"
    return f"Trial {trial.number} ({settings}) failed: {trial.reason}"
