"""The one use of the test set: the winner, through the same code as `harness run`."""

from dataclasses import replace

import numpy as np

from harness.digest import digest, file_digest
from harness.folder import RunFolder
from harness.options import RunOptions
from harness.progress import Listener
from harness.results import METRICS, Result
from harness.run.pool import Pool, TaskFailed
from harness.run.runner import carry_out, make_plan
from harness.statistics import estimates
from studies.record import CorpusScore, TestRecord
from studies.subject import Subject


def digest_of_test_files(subject: Subject) -> str:
    return digest([file_digest(file) for file in subject.corpus.source.splits["test"].files])


def score_on_test(
    subject: Subject, trial: int, options: RunOptions, pool: Pool, listener: Listener
) -> TestRecord:
    plan = make_plan(options.model_copy(update={"out": subject.run_folder}), listener)
    # The paper scale would also train on each publisher, which the study has not tuned.
    (job,) = [job for job in plan.jobs if "combined" in job.corpora]
    retrained = job.training is not None and not job.training.finished()
    with plan.folder.lock():
        run = carry_out(replace(plan, jobs=[job]), pool, listener)
    for result in run.results:
        if result.status == "failed":
            raise TaskFailed(result.reason)
    return TestRecord(
        trial=trial,
        files=digest_of_test_files(subject),
        retrained=retrained,
        corpora=[_with_intervals(plan.folder, result) for result in run.results],
        signature=run.results[-1].signature,
    )


def _with_intervals(folder: RunFolder, result: Result) -> CorpusScore:
    predictions = folder.predictions(result)
    scores = np.stack([predictions[metric].to_numpy() for metric in METRICS], axis=1)
    (found,) = estimates([scores[None]])
    bounds = zip(found.low.tolist(), found.high.tolist(), strict=True)
    return CorpusScore(
        corpus=result.corpus,
        documents=result.documents,
        scores=[getattr(result, metric) for metric in METRICS],
        intervals=[None if np.isnan(low) else (low, high) for low, high in bounds],
    )
