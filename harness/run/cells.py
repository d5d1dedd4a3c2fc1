"""Carrying out a job: its training, its scoring, and then each cell's selection and ROUGE."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness import rouge
from harness.data.split import Split
from harness.digest import digest, source_digest
from harness.files import is_intact, seal_digest
from harness.folder import RunFolder
from harness.measure.meter import total_cost
from harness.progress import Advance, Listener
from harness.results import Result, Run, Training
from harness.run.contenders import Contender
from harness.run.jobs import Job
from harness.run.pool import Pool, TaskFailed
from harness.run.predictions import means_of, scored_predictions
from harness.run.signature import selection_name, signature
from harness.run.tasks import Scored, ScoreTask
from harness.run.worker import reason_of
from harness.selection import padded_extracts, picks_needed, select_all
from harness.settings import SystemSettings

_LONGEST_AUTO = 15  # sentences


def is_finished(job: Job) -> bool:
    """Whether all its measured work can be reused."""
    if job.training and not job.training.finished():
        return False
    rules = [contender.system.settings for contender in job.contenders]
    return all(
        is_intact(task.folder)
        for rule in rules
        for corpus in job.corpora
        for task in _scorings(job, _test_of(job, corpus), rule)
    )


def _test_of(job: Job, corpus: str) -> Split:
    assert job.test is not None
    return job.test.of_corpus(corpus)


def _scorings(job: Job, split: Split, rule: SystemSettings) -> list[ScoreTask]:
    """One for each publisher, so that the combined corpus is not scored a second time."""
    if rule.sentences == "auto":
        rule = rule.model_copy(update={"sentences": _LONGEST_AUTO})
    sources = sorted(split.open().table["source"].unique().to_pylist())
    return [job.scoring(replace(split, source=source), picks_needed(rule)) for source in sources]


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
    documents = job.validation.open()
    scores = scores_of(job, job.validation, rule, pool, listener).scores

    def mean_f1(candidate: SystemSettings) -> float:
        extracts = padded_extracts(select_all(scores, documents, candidate))
        return rouge.score_extracts(documents.words, documents.reference_words, extracts)[
            ..., 2
        ].mean()

    lengths = range(1, _LONGEST_AUTO + 1)
    return max((rule.model_copy(update={"sentences": n}) for n in lengths), key=mean_f1)


@dataclass(frozen=True)
class JobRunner:
    run: Run
    folder: RunFolder
    pool: Pool
    listener: Listener

    def __call__(self, job: Job) -> list[Result]:
        """A failure is confined to the cells that it touches."""
        cells = [(contender, corpus) for contender in job.contenders for corpus in job.corpora]
        try:
            training = self._train(job)
        except TaskFailed as failure:
            return [
                self._result(job, *cell, status="failed", reason=str(failure)) for cell in cells
            ]
        results = []
        for cell in cells:
            try:
                results.append(self._finish(job, *cell, training))
            except (TaskFailed, OSError) as failure:
                reason = str(failure) if isinstance(failure, TaskFailed) else reason_of(failure)
                results.append(self._result(job, *cell, status="failed", reason=reason))
        return results

    def _titled(self, job: Job) -> Listener:
        def listen(event: object) -> None:
            if isinstance(event, Advance):
                self.listener(event._replace(task=f"{job.title}: {event.task}"))

        return listen

    def _train(self, job: Job) -> Training | None:
        if job.training is None:
            return None
        training = job.training.finished() or self.pool.run(job.training, self._titled(job))
        folder = job.training.folder.relative_to(job.cells.parent)
        return training.model_copy(update={"folder": str(folder)})

    def _finish(
        self, job: Job, contender: Contender, corpus: str, training: Training | None
    ) -> Result:
        test, asked = _test_of(job, corpus), contender.system.settings
        scored = scores_of(job, test, asked, self.pool, self._titled(job))
        rule = settled_rule(job, asked, self.pool, self._titled(job))
        key = digest(
            [seal_digest(task.folder) for task in _scorings(job, test, asked)],
            [
                job.key,
                test.key,
                selection_name(dict(rule)),
                self.run.rouge,
                source_digest(__file__),
            ],
        )
        result = self._result(
            job,
            contender,
            corpus,
            rule,
            status="done",
            cell=f"cells/{contender.name}-{corpus}-seed{job.recipe.seed}-{key}",
            truncated=scored.truncated,
            cost=scored.cost,
            training=training,
            resumed_from_step=training.resumed_from_step if training else 0,
        )
        if is_intact(self.folder.path / result.cell):
            return result.model_copy(update=means_of(self.folder.predictions(result)))
        documents = test.open()
        indices = select_all(scored.scores, documents, rule)
        summaries = [
            [text[i] for i in row] for text, row in zip(documents.sentences, indices, strict=True)
        ]
        predictions = scored_predictions(
            documents.ids, indices, summaries, documents.references, self.run.rouge
        )
        result = result.model_copy(update=means_of(predictions))
        self.folder.write_predictions(result, predictions)
        return result

    def _result(
        self,
        job: Job,
        contender: Contender,
        corpus: str,
        rule: SystemSettings | None = None,
        **fields: Any,
    ) -> Result:
        settings, variant = rule or contender.system.settings, contender.variant
        result = Result(
            system=contender.name,
            base=contender.system.name,
            **(
                {"variant": variant.name, "group": variant.group, "changes": variant.set}
                if variant
                else {}
            ),
            corpus=corpus,
            seed=job.recipe.seed,
            documents=len(_test_of(job, corpus).open()),
            signature="",
            description=contender.description(),
            settings=settings.model_dump(mode="json"),
            **fields,
        )
        return result.model_copy(update={"signature": signature(self.run, result)})
