from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import torch

from harness.core.documents import Documents
from harness.models.words.policy import Reward, policy_loss, sample_extracts
from tests.baselines.trained import documents_of, reward_of, system_of, varied_rows

LOGITS = [1.5, -3.0, 0.2, -0.7]


def probability(logits, picks, exploration):
    """Of picking these in this order."""
    affinities, left, product = logits.sigmoid(), list(range(len(logits))), 1
    for pick in picks:
        share = affinities[pick] / affinities[left].sum()
        product = product * (exploration / len(left) + (1 - exploration) * share)
        left.remove(pick)
    return product


@pytest.mark.parametrize("exploration", [0, 0.1, 1])
def test_samples_come_as_often_as_their_stated_probability(exploration):
    torch.manual_seed(0)
    padded = torch.tensor([[*LOGITS, -torch.inf]])
    picks, logs = sample_extracts(padded, 40_000, 3, exploration)
    samples = list(map(tuple, picks[0].tolist()))
    stated, seen = dict(zip(samples, logs[0].exp().tolist(), strict=True)), Counter(samples)
    expected = {
        order: probability(torch.tensor(LOGITS), order, exploration).item()
        for order in permutations(range(4), 3)
    }
    assert stated == pytest.approx(expected, rel=1e-4)
    assert {order: n / 40_000 for order, n in seen.items()} == pytest.approx(expected, abs=0.007)


def test_a_short_document_runs_out_of_picks():
    picks, logs = sample_extracts(torch.tensor([[-200.0, -torch.inf]]), 2, 3, 0.1)
    assert picks.tolist() == [[[0, -1, -1]] * 2]
    assert logs.tolist() == [[0, 0]]


def test_the_gradient_is_that_of_the_expected_reward(tiny_encoder):
    [row] = varied_rows([4])
    reward = Reward.of(documents_of(system_of("banditsum", tiny_encoder), [row]))
    logits = torch.tensor(LOGITS, requires_grad=True)
    exact = -sum(
        probability(logits, order, 0.1) * reward_of(row, order)
        for order in permutations(range(4), 2)
    )
    torch.manual_seed(0)
    sampled = policy_loss(logits[None], reward, 100_000, 2, 0.1)
    torch.testing.assert_close(sampled, exact, atol=0.003, rtol=0)
    ours, expected = (torch.autograd.grad(loss, logits)[0] for loss in (sampled, exact))
    assert (ours - expected).norm() < 0.05 * expected.norm()


def test_it_trains_without_labels(tiny_encoder):
    system = system_of("banditsum", tiny_encoder)
    unlabelled = Documents(documents_of(system, varied_rows([8])).table.drop_columns("oracle"))
    network = system.network
    network.loss(network.collate_training(unlabelled, "main", np.random.default_rng(0))).backward()
    assert network.word_lstm.forwards[0].weight_ih_l0.grad.any()
