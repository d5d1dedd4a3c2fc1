from itertools import combinations

import numpy as np
import pytest

from harness.core.selection import select
from harness.core.settings import SystemSettings


def test_ties_go_to_the_earlier_sentence_and_minus_infinity_is_never_chosen():
    assert select(np.array([1.0, 2, 1, 1, 2]), [], SystemSettings()) == [0, 1, 4]
    assert select(np.array([1.0, 2, 1, 1, 2]), [], SystemSettings(order="score")) == [1, 4, 0]
    assert select(np.array([-np.inf, 0]), [], SystemSettings()) == [1]


def test_the_least_score_ends_the_summary_but_never_empties_it():
    assert select(np.array([-1.0, 2, 0, -3]), [], SystemSettings(least_score=0)) == [1, 2]
    assert select(np.array([-2.0, -1]), [], SystemSettings(least_score=0)) == [1]


@pytest.mark.parametrize("seed", range(20))
def test_blocking_skips_exactly_the_sentences_that_repeat_a_trigram(seed):
    rng = np.random.default_rng(seed)
    words = [rng.integers(0, 3, rng.integers(0, 9)) for _ in range(12)]
    scores = rng.random(12)
    chosen = select(scores, words, SystemSettings(sentences=4, blocking=True))

    def clash(a, b):
        first, second = (
            {tuple(w[i : i + 3]) for i in range(len(w) - 2)} for w in (words[a], words[b])
        )
        return bool(first & second)

    assert not any(clash(a, b) for a, b in combinations(chosen, 2))
    floor = scores[chosen].min() if len(chosen) == 4 else -1
    for skipped in {*np.flatnonzero(scores > floor)} - {*chosen}:
        assert any(clash(skipped, other) for other in chosen if scores[other] > scores[skipped])
