"""Carrying out a job: its training, its scoring, and then each cell's selection and metrics."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from harness.core.digest import digest
from harness.core.errors import Failed, reason_of
from harness.core.files import is_intact, seal_digest
from harness.core.processes import rank
from harness.core.progress import Advance, Listener
from harness.core.selection import picks_needed
from harness.core.settings import SystemSettings
from harness.data.split import Split
from harness.measure.meter import total_cost
from harness.metrics.evaluation import evaluate, standard_values, with_scores
from harness.run.jobs import Job
from harness.run.pool import Pool
from harness.run.rows import selection_name, signed, with_cell
from harness.run.specs import Spec
from harness.run.tasks import Scored, ScoreTask, TrainTask
from harness.store.folder import RunFolder
from harness.store.records import Result, Run, Training

_LONGEST_AUTO = 15  # sentences


def is_finished(job: Job) -> bool:
    """Whether all its measured work can be reused."""
    if job.training and not job.training.finished():
        return False
    return all(
        is_intact(task.folder)
        for spec in job.specs
        for corpus in job.corpora
        for task in _scorings(job, _test_of(job, corpus), spec.rule)
    )


def _test_of(job: Job, corpus: str) -> Split:
    assert job.test is not None
    return job.test.of_corpus(corpus)


def _scorings(job: Job, split: Split, rule: SystemSettings) -> list[ScoreTask]:
    """One for each subset, so that the combined corpus is not scored a second time."""
    if rule.sentences == "auto":
        rule = rule.model_copy(update={"sentences": _LONGEST_AUTO})
    sources = sorted(split.open().table["source"].unique().to_pylist())
    return [job.scoring(split.of_corpus(source), picks_needed(rule)) for source in sources]


def _folders_used(job: Job, spec: Spec, corpus: str, is_scored: bool) -> list[str]:
    """Those within the run folder."""
    folders = [spec.checkpoint]
    training: TrainTask | Path | None = job.training
    while isinstance(training, TrainTask):
        folders.append(training.folder)
        training = training.base
    for split in filter(None, [_test_of(job, corpus), job.validation]) if is_scored else ():
        folders += [task.folder for task in _scorings(job, split, spec.rule)]
    inside = (each for each in [*folders, training] if each and each.is_relative_to(job.cells))
    return [str(each.relative_to(job.cells.parent)) for each in inside]


def trained(task: TrainTask, pool: Pool, listener: Listener) -> Training:
    """Its record, after training it and what it builds on, unless they are stored."""
    if isinstance(task.base, TrainTask) and not task.finished():
        trained(
            task.base, pool, lambda event: listener(event) if isinstance(event, Advance) else None
        )
    # Two jobs may want one training. Each rank has a lock of its own, as all take part.
    with FileLock(task.folder.parent.with_name("locks") / f"{task.folder.name}-{rank()}"):
        return task.finished() or pool.run(task, listener)


def scores_of(
    job: Job, split: Split, rule: SystemSettings, pool: Pool, listener: Listener
) -> Scored:
    """Computed unless they are stored."""
    parts = []
    for task in _scorings(job, split, rule):
        if not is_intact(task.folder):
            pool.run(task, listener)
        parts.append(task.result())
    by_source = [scores for part in parts for scores in part.scores]
    order = np.argsort(split.open().table["source"].to_pylist(), kind="stable")
    return Scored(
        [by_source[place] for place in np.argsort(order)],
        sum(part.truncated for part in parts),
        total_cost([part.cost for part in parts]),
    )


def settled_rule(job: Job, rule: SystemSettings, pool: Pool, listener: Listener) -> SystemSettings:
    """With an `auto` length replaced by the best on validation."""
    if rule.sentences != "auto":
        return rule
    assert job.validation is not None
    documents, profile = job.validation.open(), job.validation.profile
    scores = scores_of(job, job.validation, rule, pool, listener).scores
    rules = (rule.model_copy(update={"sentences": n}) for n in range(1, _LONGEST_AUTO + 1))
    return max(rules, key=lambda r: standard_values(evaluate(scores, documents, r, profile)).mean())


@dataclass(frozen=True)
class JobRunner:
    run: Run
    folder: RunFolder
    pool: Pool
    listener: Listener

    def __call__(self, job: Job) -> list[Result]:
        """A failure is confined to the cells that it touches."""

        def listen(event: object) -> None:
            if isinstance(event, Advance):
                self.listener(event._replace(task=f"{job.title}: {event.task}"))

        def failed(cell: tuple[Spec, str], error: Exception) -> Result:
            return self._result(job, *cell, status="failed", reason=reason_of(error))

        cells = [(spec, corpus) for spec in job.specs for corpus in job.corpora]
        try:
            training = self._train(job, listen)
        except Failed as failure:
            return [failed(cell, failure) for cell in cells]
        results = []
        for cell in cells:
            try:
                results.append(self._finish(job, *cell, training, listen))
            except (Failed, OSError) as failure:
                results.append(failed(cell, failure))
        return results

    def _train(self, job: Job, listener: Listener) -> Training | None:
        if job.training is None:
            return None
        training = trained(job.training, self.pool, listener)
        folder = job.training.folder.relative_to(job.cells.parent)
        return training.model_copy(update={"folder": str(folder)})

    def _finish(
        self, job: Job, spec: Spec, corpus: str, training: Training | None, listener: Listener
    ) -> Result:
        test = _test_of(job, corpus)
        scored = scores_of(job, test, spec.rule, self.pool, listener)
        rule = settled_rule(job, spec.rule, self.pool, listener)
        result = self._result(
            job,
            spec,
            corpus,
            status="done",
            settings=spec.settings | {"sentences": rule.sentences},
            truncated=scored.truncated,
            cost=scored.cost,
            training=training,
            resumed_from_step=training.resumed_from_step if training else 0,
        )
        seals = [seal_digest(task.folder) for task in _scorings(job, test, spec.rule)]
        return with_cell(
            self.run,
            self.folder,
            result,
            [seals, job.key, test.key, selection_name(result.settings)],
            lambda: with_scores(
                evaluate(scored.scores, test.open(), rule, self.run.rouge), scored.scores
            ),
        )

    def _result(self, job: Job, spec: Spec, corpus: str, **fields: Any) -> Result:
        if variant := spec.variant:
            fields |= {"variant": variant.name, "group": variant.group, "changes": variant.set}
        result = Result(
            system=spec.name,
            base=spec.system,
            corpus=corpus,
            seed=job.seed,
            documents=len(_test_of(job, corpus).open()),
            description=spec.description,
            uses=_folders_used(job, spec, corpus, is_scored=fields["status"] == "done"),
            **{"settings": spec.settings} | fields,
        )
        plugin, reads_more = spec.entry.plugin, job.training or job.articles or job.validation
        return signed(
            self.run,
            result,
            job.key,
            code=spec.code,
            plugin_files=[*map(str, plugin.files)] if plugin else [],
            weights=digest(spec.pretrained) if spec.pretrained else "",
            data=self.run.data.digest if reads_more else "",
            asked=spec.asked,
        )
