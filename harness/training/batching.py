"""Which documents make a step, how they divide into forward passes, and preparing those early."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from harness.core.errors import InputError
from harness.core.system import Fit
from harness.training.schedule import Schedule

T = TypeVar("T")
U = TypeVar("U")


def step_rows(
    job: Fit, schedule: Schedule, balanced: bool, seed: int
) -> Callable[[int], list[int]]:
    """From a step's number to its training rows."""
    if not balanced:
        return partial(rows_of_step, batch=schedule.batch, documents=len(job.train), seed=seed)
    splits = job.train, job.validation
    sources, wanted = (np.array(each.table["source"].to_pylist()) for each in splits)
    if not np.isin(wanted, sources).any():
        raise InputError("Training and validation share no `source`. Set balanced=false.")
    rows = balanced_rows(sources, wanted, schedule.steps * schedule.batch, seed)
    return lambda step: rows.reshape(schedule.steps, -1)[step].tolist()


def rows_of_step(step: int, batch: int, documents: int, seed: int) -> list[int]:
    """A function of the step alone, so a resumed training needs no stored position."""
    places = (divmod(place, documents) for place in range(step * batch, (step + 1) * batch))
    return [_epoch_order(epoch, documents, seed)[place] for epoch, place in places]


@lru_cache(2)
def _epoch_order(epoch: int, documents: int, seed: int) -> list[int]:
    return np.random.default_rng([seed, epoch]).permutation(documents).tolist()


def balanced_rows(sources: np.ndarray, wanted: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` rows, whose `sources` stand in the proportions of those in `wanted`.

    No row comes again before all of its source have come.
    """
    rng = np.random.default_rng(seed)
    drawn = rng.choice(wanted[np.isin(wanted, sources)], count)
    rows = np.empty(count, np.int64)
    for source in np.unique(drawn):
        own, places = np.flatnonzero(sources == source), np.flatnonzero(drawn == source)
        rows[places] = own[rows_of_step(0, len(places), len(own), seed)]
    return rows


def within_budget(tokens: np.ndarray, budget: int) -> list[list[int]]:
    """Groups of documents of like length. One that passes the budget is a group of its own."""
    groups: list[list[int]] = []
    room = -1
    for index in np.argsort(-tokens, kind="stable").tolist():
        if tokens[index] > room:
            groups.append([])
            room = budget
        groups[-1].append(index)
        room -= tokens[index]
    return groups


def prefetched(work: Callable[[T], U], items: Iterable[T], ahead: bool = True) -> Iterator[U]:
    """`map`. If `ahead`, the next result is made in a thread while the caller uses this one."""
    if not ahead:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(1) as pool:
        futures = chain((pool.submit(work, item) for item in items), [None])
        for future, _ in pairwise(futures):
            assert future is not None
            yield future.result()
