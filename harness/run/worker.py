"""Runs each task in a fresh process, so that none sees another's memory or crash."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, NamedTuple, Protocol

from harness.core.processes import end_descendants, end_group
from harness.core.tuning import allocator_environment
from harness.run.tasks import Task


class Started(NamedTuple):
    pid: int


class Outcome(NamedTuple):
    value: Any = None
    failure: str = ""


class Ended(NamedTuple):
    status: int | None


class Worker(Protocol):
    def events(self, task: Task) -> Iterator[object]:
        """What the task says as it runs, and last its `Outcome`."""

    def interrupt(self) -> None:
        """Ask the running task to save and stop."""

    def close(self) -> None: ...


class LocalWorker:
    def __init__(self, gpu: str | None = None, threads: int | None = None) -> None:
        self._environment = {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        if threads:
            self._environment["OMP_NUM_THREADS"] = str(threads)
        self._host: subprocess.Popen[bytes] | None = None
        self._child: int | None = None

    def events(self, task: Task) -> Iterator[object]:
        if self._host is None:
            self._start()
        outcome = None
        try:
            self._connection.send(task)
            while not isinstance(message := self._connection.recv(), Ended):
                if isinstance(message, Outcome):
                    outcome = message
                    continue
                if isinstance(message, Started):
                    self._child = message.pid
                yield message
        except (EOFError, ConnectionError):
            self.close()
            message = Ended(None)
        self._child = None
        yield outcome or Outcome(failure=_death(message.status))

    def interrupt(self) -> None:
        if child := self._child:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGTERM)

    def close(self) -> None:
        if self._host:
            self._connection.close()
            end_descendants(self._host.pid)
            if child := self._child:
                end_group(child)
            self._host.kill()
            self._host.wait()
            self._host = None

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._host = subprocess.Popen(
                # -P keeps the files in the user's folder from hiding libraries.
                [sys.executable, "-P", "-m", "harness.run.host", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env=os.environ | allocator_environment() | self._environment,
                start_new_session=True,  # Ctrl-C reaches the task only as a request to stop
            )


def _death(status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "Its process was killed, most likely for running out of memory."
    return f"Its process ended unexpectedly{'' if status is None else f' with status {status}'}."
