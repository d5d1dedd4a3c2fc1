"""The one use of the test set: the winner, through the same code as `harness run`."""

from dataclasses import replace

import numpy as np

from harness.core.digest import digest, file_digest
from harness.core.errors import Failed
from harness.core.metric import STANDARD
from harness.core.progress import Listener
from harness.metrics.evaluation import standard_values
from harness.metrics.statistics import estimates
from harness.reports.model_card import save_model_cards
from harness.run.options import RunOptions
from harness.run.pool import Pool
from harness.run.runner import carry_out, make_plan
from harness.store.folder import RunFolder
from harness.store.records import Result, Run
from harness.studies.record import CorpusScore, TestRecord
from harness.studies.study import Study


def digest_of_test_files(study: Study) -> str:
    return digest([file_digest(file) for file in study.corpus.source.splits["test"].files])


def score_on_test(
    study: Study, trial: int, options: RunOptions, pool: Pool, listener: Listener
) -> TestRecord:
    plan = make_plan(options.model_copy(update={"out": study.run_folder}), listener)
    # The paper scale would also train on each publisher, which the study has not tuned.
    (job,) = [job for job in plan.jobs if "combined" in job.corpora]
    retrained = job.training is not None and not job.training.finished()
    with plan.folder.lock():
        run = carry_out(replace(plan, jobs=[job]), pool, listener)
        save_model_cards(run, plan.folder.path)
    reasons = [*(result.reason for result in run.results), *(m.failure for m in run.metrics)]
    if run.has_failures:
        raise Failed(next(filter(None, reasons)))
    return TestRecord(
        trial=trial,
        files=digest_of_test_files(study),
        retrained=retrained,
        corpora=[_with_intervals(plan.folder, run, result) for result in run.results],
        signature=run.results[-1].signature,
    )


def _with_intervals(folder: RunFolder, run: Run, result: Result) -> CorpusScore:
    further = [folder.values(result, metric) for metric in run.metrics]
    scores = np.column_stack([standard_values(folder.predictions(result)), *further])
    (found,) = estimates([scores[None]])
    bounds = zip(found.low.tolist(), found.high.tolist(), strict=True)
    return CorpusScore(
        corpus=result.corpus,
        documents=result.documents,
        scores=[*(getattr(result, name) for name in STANDARD), *result.metrics.values()],
        intervals=[None if np.isnan(low) else (low, high) for low, high in bounds],
    )
