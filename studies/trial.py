"""One trial: its training, which may be pruned, and its ROUGE on the validation split."""

import errno
import os
import threading
from dataclasses import dataclass, replace

import numpy as np
from optuna import TrialPruned
from optuna.trial import TrialState

from harness.core.errors import Failed, InputError, Stopped
from harness.core.metric import STANDARD
from harness.core.processes import threads_each
from harness.core.progress import Advance, Listener
from harness.data.split import Split
from harness.measure.meter import total_cost
from harness.metrics.evaluation import evaluate, standard_values
from harness.run.cells import scores_of, settled_rule, trained
from harness.run.jobs import Job
from harness.run.metrics import MetricSpec
from harness.run.pool import Pool
from harness.store.records import Training, Validation
from harness.studies.locks import FolderLocks
from harness.studies.study import Study
from harness.studies.trials import Claim

# Searching one of these makes the validations of two trainings incomparable.
_VALIDATION_SETTINGS = {"label_sentences", "validation_documents"}
_SIGNAL_SECONDS = 0.5
_FULL_DISK = os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)


@dataclass(frozen=True)
class _MetricTask:
    metric: MetricSpec
    summaries: list[list[str]]
    split: Split
    profile: str
    folder: None = None

    def preload(self) -> None:
        """The metric may be a plugin's."""

    def run(self, listener: Listener) -> float:
        documents = self.split.open()
        texts = self.summaries, documents.references, documents.sentences
        return float(self.metric.values(*texts, self.profile).mean())


@dataclass
class TrialRunner:
    study: Study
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
            job = self.study.job(self.claim.record.settings)
            # Trials that differ only in selection share a job, which one of them carries out.
            with FolderLocks(self.study.work / ".locks").wait(job.key, self.stop):
                self._score(job, self._train(job))
        except TrialPruned:
            return TrialState.PRUNED
        except (Failed, InputError) as failure:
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
        shared = None if self.study.space.cost else self.study.shared_folder(job)
        task = replace(job.training, shared=shared)
        training = trained(task, self.pool, self._hear)
        if training.cost.gpu.allocator_peak_mib is None and not self.study.options.ray:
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
        value = validation.mean
        # Optuna takes no intermediate values for two objectives, and these are of no other metric.
        if self.study.space.cost or self.study.objective:
            return value
        reported = self.claim.reported
        value = max([value, *(v for step, v in reported.items() if step < validation.step)])
        if validation.step not in reported:
            reported[validation.step] = value
            self.claim.trial.report(value, validation.step)
        return value

    def _may_prune(self, validation: Validation) -> bool:
        space = self.study.space
        return (
            validation.phase == "main"
            and self.claim.record.settings != space.first
            and not (space.grid or space.cost or self.study.objective)
            and not (_VALIDATION_SETTINGS & space.first.keys())
            and not (self._bar and validation.step == self._bar.total)  # nothing left to save
        )

    def _score(self, job: Job, training: Training | None) -> None:
        assert job.validation is not None
        asked = job.specs[0].rule
        scored = scores_of(job, job.validation, asked, self.pool, self._hear)
        rule = settled_rule(job, asked, self.pool, self._hear)
        profile = self.study.corpus.profile
        predictions = evaluate(scored.scores, job.validation.open(), rule, profile)
        scores = standard_values(predictions).mean(0).tolist()
        self.claim.note(scores=scores, rouge=float(np.mean(scores)))
        if metric := self.study.objective:
            if self.study.metrics:
                summaries = predictions["sentences"].to_pylist()
                value = self.pool.run(
                    _MetricTask(self.study.metrics[0], summaries, job.validation, profile)
                )
            else:
                value = scores[[*STANDARD].index(metric.name)]
            self.claim.note(value=value, lower_is_better=metric.lower_is_better)
        if objective := self.study.space.cost:
            cost = total_cost([training.cost, scored.cost] if training else [scored.cost])
            memory = cost.gpu.allocator_peak_mib or cost.peak_rss_mib
            value = cost.seconds if objective == "time" else memory
            self.claim.note(cost=value, hardware=cost.hardware)
