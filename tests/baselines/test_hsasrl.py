import numpy as np
import pytest
import torch

from harness.core.documents import Documents
from tests.baselines.trained import documents_of, fit, reward_of, system_of, varied_rows


def loss_of(system, documents, phase):
    rng = np.random.default_rng(0)
    return system.network.loss(system.network.collate_training(documents, phase, rng))


def test_it_starts_as_hssas(tiny_encoder):
    systems = [system_of(name, tiny_encoder) for name in ("hsasrl", "hssas")]
    documents = documents_of(systems[0], varied_rows([5, 9]))
    assert loss_of(systems[0], documents, "supervised") == loss_of(systems[1], documents, "main")


def test_it_goes_on_by_reward_alone(tiny_encoder):
    system, rows = system_of("hsasrl", tiny_encoder), varied_rows([3, 2])
    unlabelled = Documents(documents_of(system, rows).table.drop_columns("oracle"))
    # Every sample of so short an article is the whole of it.
    whole = sum(reward_of(row, range(len(row["article"]))) for row in rows)
    assert loss_of(system, unlabelled, "main").item() == pytest.approx(-whole)


def test_the_policy_gradient_raises_the_reward(tiny_encoder, tmp_path):
    schedule = {"steps": 31, "supervised_steps": 1, "epochs": 100, "validate_every": 10}
    system = system_of("hsasrl", tiny_encoder, rate=1e-2, **schedule)
    torch.manual_seed(0)
    training = fit(system, documents_of(system, varied_rows([10] * 4)), tmp_path)
    rewards = [-each.loss for each in training.validations if each.phase == "main"]
    assert rewards[-1] > rewards[0] + 0.05
