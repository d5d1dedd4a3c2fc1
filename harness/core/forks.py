"""`map` over batches, in a forked process for each core."""

import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from harness.core.processes import exit_with_parent

T = TypeVar("T")
U = TypeVar("U")

_work: Callable[[Any], Any] | None = None


def is_a_fork() -> bool:
    """Its siblings then have the other cores."""
    return _work is not None


def forked_map(work: Callable[[T], U], batches: Iterable[T], processes: int) -> Iterator[U]:
    """In order, with only a few batches in memory. The forks inherit `work`, and all it holds."""
    remaining = iter(batches)
    if processes == 1:
        yield from map(work, remaining)
        return
    # Doing the first here loads libraries and kernels once, and spares a small job the forks.
    yield from map(work, islice(remaining, 1))
    with ProcessPoolExecutor(
        processes, multiprocessing.get_context("fork"), _begin, (work,)
    ) as pool:
        running: deque[Future[U]] = deque()
        for batch in remaining:
            running.append(pool.submit(_call, batch))
            if len(running) > 2 * processes:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    exit_with_parent()
    # The parent's pools of threads are gone here, and a call on one would wait for ever.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _call(batch: Any) -> Any:
    assert _work
    return _work(batch)
