"""What a plan will take, from a short timed probe of each training still to do."""

from typing import NamedTuple

from harness.core.errors import Failed
from harness.core.progress import Advance, Listener
from harness.run.jobs import Job
from harness.run.pool import Pool
from harness.run.tasks import ProbeTask

# While it runs, a training holds its best and latest snapshots and writes the next: each has the
# weights and two moments of them.
_COPIES_WHILE_TRAINING = 9


class Forecast(NamedTuple):
    seconds: float
    kept_bytes: int
    passing_bytes: int


def forecast(jobs: list[Job], pool: Pool, listener: Listener) -> dict[str, Forecast]:
    """By job key. Seeds share a probe, and one that fails is left out."""
    alike: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        if job.training and not job.training.finished():
            alike.setdefault((job.specs[0].name, job.training.corpus), []).append(job)

    def probe(group: list[Job]) -> dict[str, Forecast]:
        training, test = group[0].training, group[0].test
        assert training is not None and test is not None
        try:
            timing = pool.run(ProbeTask(training.spec, training.seed, training))
        except Failed as failure:
            listener(f"{group[0].title} fails in its probe: {failure}")
            return {}
        if timing is None:
            return {}
        scoring = timing.scoring_seconds * len(test.of_corpus(training.corpus).open())
        size = timing.checkpoint_bytes
        each = Forecast(timing.training_seconds + scoring, size, _COPIES_WHILE_TRAINING * size)
        return {job.key: each for job in group}

    forecasts: dict[str, Forecast] = {}
    for done, found in enumerate(pool.each(probe, list(alike.values())), 1):
        forecasts |= found
        listener(Advance("Timing a few steps", done, len(alike)))
    return forecasts
