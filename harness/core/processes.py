"""What child processes share."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


def core_count() -> int:
    """The cores that this process may use."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if psutil.LINUX else psutil.cpu_count()


def threads_each(workers: int) -> int | None:
    """A share of the cores, as workers that each took all would spin. None changes nothing."""
    if workers == 1 or "OMP_NUM_THREADS" in os.environ:
        return None
    return max(1, core_count() // workers)


def exit_with_parent() -> None:
    """Leave no orphan at work after `kill -9`."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        end_descendants()
        if os.getpgrp() == os.getpid():
            end_group(os.getpid())
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def end_descendants(pid: int | None = None) -> None:
    """Such as those that a plugin started."""
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


def end_group(leader: int) -> None:
    """This reaches also those whose parent has gone."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def rank() -> int:
    """This process's place among those that `torchrun` started."""
    return int(os.environ.get("RANK", 0)) if world_size() > 1 else 0


def local_rank() -> int:
    """Its place among those on this machine."""
    return int(os.environ.get("LOCAL_RANK", 0)) if world_size() > 1 else 0


def world_size() -> int:
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Within the block, SIGTERM only sets the event, so that work can stop where it is safe to."""
    requested = threading.Event()
    before = signal.signal(signal.SIGTERM, lambda *_: requested.set())
    try:
        yield requested
    finally:
        signal.signal(signal.SIGTERM, before)
