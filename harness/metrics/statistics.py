"""Intervals and paired tests from per-document scores.

A system's scores are an array of shape (seeds, documents, metrics). Chance enters twice: in which
documents were tested, and in which seeds were run. Everything here counts both.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]

ALPHA = 0.05
RESAMPLES = 2000
_DRAWS_AT_ONCE = 2_000_000
_BISECTIONS = 36
_SMALLEST_LEVEL = 1e-30


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval, by metric. Bounds are NaN where one document is all there is."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Difference(Estimate):
    p_value: Floats  # two-sided


@dataclass(frozen=True)
class _Variance:
    """One independent part of the variance of a mean, by metric."""

    value: Floats
    freedom: Floats | int


def estimates(systems: Sequence[Floats], seed: int = 0) -> list[Estimate]:
    """Percentile bootstrap over documents, widened by the variance between a system's seeds.

    Each system meets the same draws, so its interval does not depend on the others.
    """
    if not systems:
        return []
    by_document = np.stack([scores.mean(axis=0) for scores in systems], axis=1)
    documents = len(by_document)
    resampled = _resampled_means(by_document.reshape(documents, -1), seed)
    resampled = resampled.reshape(RESAMPLES, len(systems), -1)
    found = []
    for scores, means in zip(systems, resampled.transpose(1, 0, 2), strict=True):
        for part in _seed_variance(scores):
            # A few seeds are too few to resample; their mean follows Student's t.
            draws = np.random.default_rng([seed, 1]).standard_t(part.freedom, (RESAMPLES, 1))
            means = means + draws * np.sqrt(part.value)
        low, high = np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
        if documents < 2:
            low = high = np.full_like(low, np.nan)
        found.append(Estimate(scores.mean(axis=(0, 1)), low, high))
    return found


def seed_spread(scores: Floats) -> Floats:
    """The standard deviation of the seeds' mean scores."""
    return scores.mean(axis=1).std(axis=0, ddof=1)


def paired_difference(first: Floats, second: Floats, shared_seeds: bool = False) -> Difference:
    """`first` minus `second` on the same documents. With one seed each, the paired t-test.

    `shared_seeds` pairs the seeds too, as suits two variants of one system.
    """
    sources = [first - second] if shared_seeds else [first, second]
    by_document = first.mean(axis=0) - second.mean(axis=0)
    parts = [_sampling_variance(by_document)]
    if seeds := [part for scores in sources for part in _seed_variance(scores)]:
        parts.append(_pooled(seeds))
    return _t_test(by_document.mean(axis=0), parts)


def gain_in_subset(
    first: Floats, second: Floats, subset: NDArray[np.bool_], shared_seeds: bool = False
) -> Difference:
    """How much more `first` gains over `second` inside a subset of the documents than outside."""
    weights = np.where(subset, 1 / subset.mean(), -1 / (1 - subset.mean()))[:, None]
    # The mean of a weighted score is the mean inside less the mean outside.
    first, second = ((s - s.mean(axis=1, keepdims=True)) * weights for s in (first, second))
    return paired_difference(first, second, shared_seeds)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjusted p-values. The tests of one family lie along the first axis."""
    raw = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(raw, axis=0)
    remaining = np.arange(len(raw), 0, -1)
    scaled = (np.take_along_axis(raw, order, axis=0).T * remaining).T
    adjusted = np.empty_like(raw)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(scaled, axis=0), axis=0)
    return np.minimum(adjusted, 1.0)


def all_pairs(
    systems: Mapping[str, Floats], shared_seeds: Callable[[str, str], bool] = lambda a, b: False
) -> dict[frozenset[str], Floats]:
    """The p-value of every pair of systems, by metric, corrected over all the pairs.

    The best system is known only after seeing the scores, so correcting for the comparisons with
    it alone would find too many differences.
    """
    pairs = list(combinations(systems, 2))
    raw = [paired_difference(systems[a], systems[b], shared_seeds(a, b)).p_value for a, b in pairs]
    return dict(zip(map(frozenset, pairs), holm(raw), strict=True))


def _resampled_means(values: Floats, seed: int) -> Floats:
    """Column means of bootstrap resamples of the rows, as counts times values."""
    generator = np.random.default_rng(seed)
    rows = len(values)
    block = max(1, _DRAWS_AT_ONCE // rows)
    means = np.empty((RESAMPLES, values.shape[1]))
    for start in range(0, RESAMPLES, block):
        draws = generator.integers(rows, size=(min(block, RESAMPLES - start), rows))
        counts = np.array([np.bincount(draw, minlength=rows) for draw in draws], dtype=np.float64)
        means[start : start + block] = counts @ values / rows
    return means


def _sampling_variance(values: Floats) -> _Variance:
    count = len(values)
    if count < 2:
        return _Variance(np.full(values.shape[1:], np.nan), 1)
    return _Variance(values.var(axis=0, ddof=1) / count, count - 1)


def _seed_variance(scores: Floats) -> list[_Variance]:
    """What seeds add to the variance of the mean; nothing with one seed.

    Seeds also disagree document by document. The variance over documents already holds that
    noise, so it is taken out here, as in a two-way analysis of variance.
    """
    seeds, documents, _ = scores.shape
    if seeds < 2 or documents < 2:
        return []
    deviations = scores - scores.mean(axis=0)
    noise = deviations.var(axis=1, ddof=1).sum(axis=0) / (seeds - 1) / documents
    return [_Variance(np.maximum(seed_spread(scores) ** 2 - noise, 0) / seeds, seeds - 1)]


def _pooled(parts: Sequence[_Variance]) -> _Variance:
    """The sum of like parts, with Satterthwaite's degrees of freedom."""
    total = np.sum([part.value for part in parts], axis=0)
    scale = np.sum([part.value**2 / part.freedom for part in parts], axis=0)
    return _Variance(total, np.divide(total**2, scale, out=np.ones_like(total), where=scale > 0))


def _t_test(mean: Floats, parts: Sequence[_Variance]) -> Difference:
    """Banerjee's test: each part takes its own t quantile. With one part, Student's test.

    Pooling thousands of documents with a few seeds would trust a seed variance that came out
    small by luck, and call equal systems different up to twice too often.
    """
    errors = np.sqrt([part.value for part in parts])
    freedoms = np.array([np.broadcast_to(part.freedom, mean.shape) for part in parts])

    def margin(level: Floats | float) -> Floats:
        return np.hypot.reduce(errors * -special.stdtrit(freedoms, level / 2), axis=0)

    with np.errstate(all="ignore"):
        # The p-value is the level whose margin is the mean. It lies between the parts' own.
        bounds = 2 * special.stdtr(freedoms, -np.abs(mean) / np.hypot.reduce(errors, axis=0))
        low, high = np.maximum(bounds.min(axis=0), _SMALLEST_LEVEL), bounds.max(axis=0)
        for _ in range(_BISECTIONS if len(parts) > 1 else 0):
            middle = np.minimum(np.sqrt(low * high), high)
            too_wide = margin(middle) > np.abs(mean)
            low, high = np.where(too_wide, middle, low), np.where(too_wide, high, middle)
    # Identical scores, or a single document, are no evidence of a difference.
    p_value = np.nan_to_num(high, nan=1.0)
    return Difference(mean, mean - margin(ALPHA), mean + margin(ALPHA), p_value)
