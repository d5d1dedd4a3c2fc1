"""Work side by side: a worker for each GPU, or one for a machine that has none."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from harness.core.errors import Failed, Stopped, reason_of
from harness.core.processes import threads_each, world_size
from harness.core.progress import Listener, ignore
from harness.measure.gpus import usable_gpus
from harness.run.tasks import Task
from harness.run.worker import LocalWorker, Outcome, Worker

T = TypeVar("T")
U = TypeVar("U")


def workers_for(ray: str | None, count: int | None = None) -> list[Worker]:
    """By default, as many as can each have a device to themselves."""
    if ray:
        from harness.run.cluster import ray_workers

        return ray_workers(ray, count)
    gpus: list[str | None] = [gpu.visible_as for gpu in usable_gpus() if world_size() == 1]
    gpus = gpus or [None]
    count = count or len(gpus)
    return [LocalWorker(gpus[index % len(gpus)], threads_each(count)) for index in range(count)]


class Pool:
    def __init__(self, workers: Sequence[Worker]) -> None:
        self._workers = workers
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(workers))
        self._stopping = False

    def __len__(self) -> int:
        return len(self._workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """On Ctrl-C or an error, running trainings save before this returns."""
        self._stopping = True
        try:
            for worker in self._workers:
                worker.interrupt()
            self._threads.shutdown(cancel_futures=True)
        finally:
            for worker in self._workers:
                worker.close()

    def each(self, work: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
        """Start `work` on the items in order, as many at once as there are workers."""
        futures = [self._threads.submit(work, item) for item in items]
        return (future.result() for future in as_completed(futures))

    def run(self, task: Task, listener: Listener = ignore) -> Any:
        """Wait for a task's result. If the listener raises, the task is stopped first."""
        if self._stopping:
            raise Stopped
        worker = self._idle.get()
        raised: Exception | None = None
        outcome = Outcome()
        try:
            for event in worker.events(task):
                if isinstance(event, Outcome):
                    outcome = event
                elif raised or self._stopping:
                    worker.interrupt()
                else:
                    try:
                        listener(event)
                    except Exception as error:
                        raised = error
                        worker.interrupt()
        except OSError as error:
            worker.close()  # it starts afresh for the next task
            outcome = Outcome(failure=reason_of(error))
        finally:
            self._idle.put(worker)
        if raised or self._stopping:
            raise raised or Stopped
        if outcome.failure:
            raise Failed(outcome.failure)
        return outcome.value
