from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import torch

from harness.baselines.refresh import ranked_candidates
from harness.models.words.policy import Reward
from tests.baselines.trained import documents_of, reward_of, system_of, varied_rows


def test_candidates_are_the_combinations_of_the_best_sentences_by_reward(tiny_encoder):
    system, rows = system_of("refresh", tiny_encoder, shortlist=5), varied_rows([14, 1, 2, 7])
    ranked = ranked_candidates(Reward.of(documents_of(system, rows)), system.settings)
    for row, extracts, rewards in zip(rows, *ranked, strict=True):
        best = sorted(range(len(row["article"])), key=lambda i: -reward_of(row, [i]))[:5]
        subsets = [each for size in (1, 2, 3) for each in combinations(best, size)]
        real = np.isfinite(rewards)
        found = {
            frozenset(e[e >= 0]): r for e, r in zip(extracts[real], rewards[real], strict=True)
        }
        assert found == pytest.approx({frozenset(each): reward_of(row, each) for each in subsets})
        assert rewards.tolist() == sorted(rewards, reverse=True)


@pytest.mark.parametrize(("source", "kept"), [("cnn", 5), ("dailymail", 15)])
def test_a_step_draws_evenly_from_the_kept_candidates(tiny_encoder, source, kept):
    system = system_of("refresh", tiny_encoder)
    documents = documents_of(system, [varied_rows([14])[0] | {"source": source}] * 900)
    _, labels, _ = system.network.collate_training(documents, "main", np.random.default_rng(0))
    drawn = Counter(frozenset(np.flatnonzero(row)) for row in labels.numpy())
    extracts, _ = ranked_candidates(Reward.of(documents.take([0])), system.settings)
    assert drawn.keys() == {frozenset(each[each >= 0]) for each in extracts[0, :kept]}
    assert min(drawn.values()) > 0.6 * 900 / kept


def test_the_loss_is_the_candidates_cross_entropy_times_its_reward(tiny_encoder):
    system, rows = system_of("refresh", tiny_encoder), varied_rows([6, 9])
    network = system.network
    batch = network.collate_training(documents_of(system, rows), "main", np.random.default_rng(0))
    expected = 0
    for row, chances, labels in zip(rows, network(batch[0]).sigmoid(), batch[1], strict=True):
        likelihood = torch.where(labels > 0, chances, 1 - chances).prod().item()
        expected -= reward_of(row, np.flatnonzero(labels.numpy())) * np.log(likelihood)
    assert network.loss(batch).item() == pytest.approx(expected, rel=1e-5)
