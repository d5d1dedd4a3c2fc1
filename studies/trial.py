"""One trial: its training, which may be pruned, and its ROUGE on the validation split."""

import errno
import os
import threading
from dataclasses import dataclass, replace

import numpy as np
from optuna import TrialPruned
from optuna.trial import TrialState

from harness import rouge
from harness.errors import InputError, Stopped
from harness.measure.meter import total_cost
from harness.processes import threads_each
from harness.progress import Advance, Listener
from harness.results import Training, Validation
from harness.run.cells import scores_of, settled_rule
from harness.run.jobs import Job
from harness.run.pool import Pool, TaskFailed
from harness.selection import select_all
from studies.ledger import Claim
from studies.locks import FolderLocks
from studies.subject import Subject

# Searching one of these makes the validations of two trainings incomparable.
_VALIDATION_SETTINGS = {"label_sentences", "validation_documents"}
_SIGNAL_SECONDS = 0.5
_FULL_DISK = os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)


@dataclass
class TrialRunner:
    subject: Subject
    claim: Claim
    pool: Pool
    listener: Listener
    stop: threading.Event
    _bar: Advance | None = None

    def __call__(self) -> TrialState:
        """Notes what it finds in the claim. If this raises, the trial can be taken up again."""
        if self.claim.record.pruned_at is not None:
            return TrialState.PRUNED
        try:
            job = self.subject.job(self.claim.record.settings)
            # Trials that differ only in selection share a job, which one of them carries out.
            with FolderLocks(self.subject.work / ".locks").wait(job.key, self.stop):
                self._score(job, self._train(job))
        except TrialPruned:
            return TrialState.PRUNED
        except (TaskFailed, InputError) as failure:
            if self.stop.wait(_SIGNAL_SECONDS):  # a scheduler's signal may reach the task first
                raise Stopped from None
            if any(text in str(failure) for text in _FULL_DISK):  # no fault of the settings
                raise OSError(
                    f"Trial {self.claim.record.number} stopped ({failure}). Free some space, and "
                    "the same command goes on from here."
                ) from None
            self.claim.note(reason=str(failure))
            return TrialState.FAIL
        finally:
            if self._bar:
                self.listener(self._bar._replace(done=self._bar.total))
        return TrialState.COMPLETE

    def _train(self, job: Job) -> Training | None:
        if job.training is None:
            return None
        self.claim.note(training=job.training.folder.name)
        shared = None if self.subject.space.cost else self.subject.shared_folder(job)
        task = replace(job.training, shared=shared)
        training = task.finished() or self.pool.run(task, self._hear)
        if training.cost.gpu.allocator_peak_mib is None and not self.subject.options.ray:
            self.claim.note(threads=threads_each(len(self.pool)))
        for validation in training.validations:  # also those from before a kill
            self._report(validation)
        self.claim.note(collapsed=training.collapsed, resumed_from_step=training.resumed_from_step)
        return training

    def _hear(self, event: object) -> None:
        if isinstance(event, Advance):
            self._bar = event._replace(task=f"Trial {self.claim.record.number}")
            self.listener(self._bar._replace(note=f"{event.task} {event.note}"))
        elif isinstance(event, Validation):
            best = self._report(event)
            if self._may_prune(event) and self.claim.trial.should_prune():
                self.claim.note(rouge=best, pruned_at=event.step)
                raise TrialPruned

    def _report(self, validation: Validation) -> float:
        """The best so far, since a trial is judged by its best checkpoint."""
        value = (validation.rouge1 + validation.rouge2 + validation.rougeL) / 3
        if self.subject.space.cost:  # Optuna takes no intermediate values for two objectives
            return value
        reported = self.claim.reported
        value = max([value, *(v for step, v in reported.items() if step < validation.step)])
        if validation.step not in reported:
            reported[validation.step] = value
            self.claim.trial.report(value, validation.step)
        return value

    def _may_prune(self, validation: Validation) -> bool:
        space = self.subject.space
        return (
            validation.phase == "main"
            and self.claim.record.settings != space.first
            and not (space.grid or space.cost or _VALIDATION_SETTINGS & space.first.keys())
            and not (self._bar and validation.step == self._bar.total)  # nothing left to save
        )

    def _score(self, job: Job, training: Training | None) -> None:
        assert job.validation is not None
        asked = job.contenders[0].system.settings
        scored = scores_of(job, job.validation, asked, self.pool, self._hear)
        rule = settled_rule(job, asked, self.pool, self._hear)
        documents = job.validation.open()
        chosen = select_all(scored.scores, documents, rule)
        summaries = [
            [text[i] for i in row] for text, row in zip(documents.sentences, chosen, strict=True)
        ]
        f1 = rouge.score_texts(summaries, documents.references, self.subject.corpus.profile)[..., 2]
        scores = (100 * f1.mean(axis=0)).tolist()
        self.claim.note(scores=scores, rouge=float(np.mean(scores)))
        if objective := self.subject.space.cost:
            cost = total_cost([training.cost, scored.cost] if training else [scored.cost])
            memory = cost.gpu.allocator_peak_mib or cost.peak_rss_mib
            value = cost.seconds if objective == "time" else memory
            self.claim.note(cost=value, hardware=cost.hardware)
