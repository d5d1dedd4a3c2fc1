"""Workers on a Ray cluster whose nodes share the run folder and the cache."""

import logging
import socket
from collections.abc import Iterator
from typing import Any

from harness.core.errors import InputError
from harness.run.tasks import Task
from harness.run.worker import LocalWorker, Outcome, Worker

_ATTEMPTS = 3


def ray_workers(address: str, count: int | None) -> list[Worker]:
    """A task takes a GPU, or else a node's cores, so that a timed cell never shares its device."""
    try:
        import ray
    except ImportError:
        raise InputError('--ray needs Ray. Install the extra: pip install ".[ray]".') from None
    try:
        _check_listening(address)
        ray.init(
            address, ignore_reinit_error=True, logging_level=logging.ERROR, log_to_driver=False
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address} ({error}). Start one with "
            "`ray start --head`, and give its HOST:PORT."
        ) from None
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    cores = [node["CPU"] for node in nodes if node.get("CPU")]
    if not cores:
        raise InputError(f"The Ray cluster at {address} has no node with a CPU. Start one.")
    needs = {"num_gpus": 1, "num_cpus": 1} if gpus else {"num_cpus": min(cores)}
    remote = ray.remote(max_retries=0, **needs)(_events)
    return [RayWorker(remote) for _ in range(count or gpus or len(cores))]


def _check_listening(address: str) -> None:
    """Ray itself would retry for minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if host:
        socket.create_connection((host, int(port)), timeout=5).close()


def _events(task: Task) -> Iterator[object]:
    worker = LocalWorker()
    try:
        yield from worker.events(task)
    finally:
        worker.close()


class RayWorker:
    def __init__(self, remote: Any) -> None:
        self._remote = remote
        self._running: Any = None

    def events(self, task: Task) -> Iterator[object]:
        """A task whose node is lost starts again on another, where a training resumes."""
        import ray

        for _ in range(_ATTEMPTS):
            self._running = self._remote.remote(task)
            try:
                for reference in self._running:
                    yield ray.get(reference)
                return
            except ray.exceptions.TaskCancelledError:
                yield Outcome(failure="It was stopped.")
                return
            except ray.exceptions.RayError as error:
                lost = type(error).__name__
            finally:
                self._running = None
        yield Outcome(failure=f"Its Ray worker was lost {_ATTEMPTS} times ({lost}).")

    def interrupt(self) -> None:
        import ray

        if running := self._running:
            ray.cancel(running)

    def close(self) -> None:
        """Ray ends a driver's tasks when the driver leaves."""
