"""A table's statistics at full size: 16 systems on 11,490 documents."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from harness.metrics import statistics

SYSTEMS, DOCUMENTS = 16, 11_490


def ours(scores):
    intervals = [[found.low, found.high] for found in statistics.estimates(list(scores))]
    p_values = statistics.all_pairs({str(index): each for index, each in enumerate(scores)})
    return np.array(intervals), np.array(list(p_values.values()))


def with_scipy(scores):
    # One call shares each resample between all systems, which is scipy's fastest way.
    interval = stats.bootstrap(
        (scores[:, 0],),
        np.mean,
        axis=1,
        n_resamples=statistics.RESAMPLES,
        batch=10,
        method="percentile",
        random_state=0,
    ).confidence_interval
    raw = [stats.ttest_rel(a[0], b[0]).pvalue for a, b in combinations(scores, 2)]
    return np.stack(interval, axis=1), statistics.holm(raw)


@pytest.mark.benchmark(group="statistics")
@pytest.mark.parametrize("method", [ours, with_scipy], ids=["ours", "scipy"])
def test_statistics(benchmark, method):
    scores = np.random.default_rng(0).normal(30, 10, (SYSTEMS, 1, DOCUMENTS, 3))
    scores += np.linspace(0, 1, SYSTEMS)[:, None, None, None]
    intervals, p_values = benchmark.pedantic(method, (scores,), rounds=2)
    expected = with_scipy(scores) if method is ours else ours(scores)
    np.testing.assert_allclose(intervals, expected[0], atol=0.035)
    np.testing.assert_allclose(p_values, expected[1], rtol=1e-6)
