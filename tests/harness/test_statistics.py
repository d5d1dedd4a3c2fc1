import numpy as np
import pytest
from scipy import stats

from harness.metrics import statistics

TRIALS = 3000  # simulated side by side, as the metrics of one comparison


def system(random, seeds=1, seed_deviation=0.0, documents=80, trials=TRIALS):
    """Skewed scores with a true mean of 30."""
    own_taste = random.gamma(4, 2, (1, documents, trials)) - 8
    noise = random.normal(0, 5, (seeds, documents, trials))
    luck = random.normal(0, seed_deviation, (seeds, 1, trials)) if seeds > 1 else 0
    return 30 + own_taste + noise + luck


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("documents", [2, 7, 500])
def test_one_seed_gives_scipys_paired_t_test(random, documents):
    first, second = (system(random, documents=documents, trials=5) + gain for gain in (1, 0))
    ours, theirs = statistics.paired_difference(first, second), stats.ttest_rel(first[0], second[0])
    np.testing.assert_allclose(ours.p_value, theirs.pvalue, rtol=1e-9)
    np.testing.assert_allclose([ours.low, ours.high], theirs.confidence_interval(), rtol=1e-9)


def test_seeds_alone_give_scipys_welch_test_on_their_means(random):
    means = random.normal(1, 1, (3, 1, 5)), random.normal(0, 2, (4, 1, 5))
    ours = statistics.paired_difference(*(each.repeat(10, axis=1) for each in means))
    theirs = stats.ttest_ind(means[0][:, 0], means[1][:, 0], equal_var=False)
    np.testing.assert_allclose(ours.p_value, theirs.pvalue, rtol=1e-6)


def test_intervals_agree_with_scipys_bootstrap(random):
    scores = system(random, documents=400, trials=3)
    (ours,) = statistics.estimates([scores])
    theirs = stats.bootstrap((scores[0],), np.mean, method="percentile", random_state=1)
    np.testing.assert_allclose(ours.mean, scores[0].mean(axis=0))
    # The intervals are about 1.3 wide.
    np.testing.assert_allclose([ours.low, ours.high], theirs.confidence_interval, atol=0.06)


def test_an_interval_depends_on_the_seed_and_not_on_the_other_systems(random):
    scores, other = system(random, 3, 1, trials=3), system(random, 2, 1, trials=3)
    (alone,), (_, beside) = statistics.estimates([scores]), statistics.estimates([other, scores])
    np.testing.assert_allclose([alone.low, alone.high], [beside.low, beside.high], rtol=1e-12)
    assert not np.allclose(alone.low, statistics.estimates([scores], seed=1)[0].low)


@pytest.mark.parametrize(("seeds", "deviation"), [(1, 0), (3, 0), (3, 2), (5, 2)])
def test_intervals_cover_the_true_mean(random, seeds, deviation):
    (found,) = statistics.estimates([system(random, seeds, deviation, trials=1000)])
    assert 0.925 < np.mean((found.low < 30) & (found.high > 30)) < 0.985


@pytest.mark.parametrize("deviation", [0, 1, 5])
@pytest.mark.parametrize(
    ("seeds", "shared"),
    [((1, 1), False), ((3, 3), False), ((3, 1), False), ((5, 5), False), ((3, 3), True)],
)
def test_equal_systems_are_called_different_about_one_time_in_twenty(
    random, seeds, shared, deviation
):
    first, second = (system(random, count, deviation) for count in seeds)
    found = statistics.paired_difference(first, second, shared)
    different = found.p_value < 0.05
    assert (0.04 if seeds == (1, 1) else 0.02) < different.mean() < 0.065
    np.testing.assert_array_equal(different, (found.low > 0) | (found.high < 0))


def test_a_gain_within_the_seeds_spread_is_not_called_real(random):
    first, second = (system(random, 3, 2, documents=2000, trials=200) for _ in range(2))
    ignoring_seeds = stats.ttest_rel(first.mean(axis=0), second.mean(axis=0)).pvalue
    assert np.mean(ignoring_seeds < 0.05) > 0.7
    assert np.mean(statistics.paired_difference(first, second).p_value < 0.05) < 0.1


def test_a_real_gain_is_found(random):
    first, second = system(random, 3, 0.5, trials=200) + 5, system(random, 3, 0.5, trials=200)
    assert np.mean(statistics.paired_difference(first, second).p_value < 0.05) > 0.95


def test_shared_seeds_cancel(random):
    base = system(random, 3, 5, trials=200)
    variant = base + 1 + random.normal(0, 1, base.shape)
    assert np.mean(statistics.paired_difference(variant, base, True).p_value < 0.05) > 0.95
    assert np.mean(statistics.paired_difference(variant, base, False).p_value < 0.05) < 0.1


def test_the_best_of_equal_systems_is_seldom_called_better_than_any(random):
    systems = {str(name): system(random, documents=40) for name in range(8)}
    p_values = np.array(list(statistics.all_pairs(systems).values()))
    assert len(p_values) == 28
    assert 0.025 < np.mean((p_values < 0.05).any(axis=0)) < 0.06


def test_holm_on_a_worked_example():
    raw = np.array([0.01, 0.04, 0.03, 0.005, 0.6])
    expected = np.array([0.04, 0.09, 0.09, 0.025, 0.6])
    np.testing.assert_allclose(statistics.holm(raw), expected)
    families = statistics.holm(np.column_stack([raw, raw[::-1], raw * 0 + 0.5]))
    np.testing.assert_allclose(families.T, [expected, expected[::-1], [1] * 5])
    assert statistics.holm([]).size == 0


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_gain_in_a_subset_is_told_from_a_gain_everywhere(random, seeds):
    subset = np.arange(80) < 30
    first, second = system(random, seeds, 2) + 10, system(random, seeds, 2)
    assert 0.02 < np.mean(statistics.gain_in_subset(first, second, subset).p_value < 0.05) < 0.07
    first[:, subset] += 12
    found = statistics.gain_in_subset(first, second, subset)
    gains = first.mean(axis=0) - second.mean(axis=0)
    np.testing.assert_allclose(found.mean, gains[subset].mean(axis=0) - gains[~subset].mean(axis=0))
    assert np.mean(found.p_value < 0.05) > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seeds", [1, 3])
def test_identical_scores_and_single_documents_are_no_evidence(random, seeds):
    scores = system(random, seeds, 1, trials=3)
    same = statistics.paired_difference(scores, scores, shared_seeds=True)
    np.testing.assert_array_equal([same.low, same.high, same.p_value - 1], 0)
    single = statistics.paired_difference(scores[:, :1], scores[:, :1] + 9)
    np.testing.assert_array_equal(single.p_value, 1)
    assert np.isnan([single.low, statistics.estimates([scores[:, :1]])[0].low]).all()
