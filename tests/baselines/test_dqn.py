import numpy as np
import pytest
import torch

from harness.baselines.dqn.memory import Experience
from harness.baselines.dqn.system import gains_of
from harness.models.words.policy import Reward
from harness.training.schedule import Schedule
from tests.baselines.trained import documents_of, reward_of, system_of, varied_rows

ROWS = varied_rows([7, 2, 5])


@pytest.fixture
def system(tiny_encoder):
    return system_of("dqn", tiny_encoder, episodes=2, memory_steps=2, target_every=3, discount=0.8)


def play(system, rows, step=None):
    network = system.network
    if step is not None:
        network.before_step(Schedule(system.settings, None, 100).phases[0], step)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    return network.loss(network.collate_training(documents_of(system, rows), "main", rng))


def values_after(function, system, row, picks):
    text = system.network.collate(documents_of(system, [row]))
    chosen = torch.zeros(1, 1, len(row["article"]), dtype=torch.bool)
    chosen[..., picks] = True
    return function(function.encode(system.network.embed(text.ids), text), chosen)[0, 0].detach()


def test_a_target_is_the_gain_plus_the_target_networks_best_next_value(system):
    network, documents = system.network, documents_of(system, ROWS)
    for parameter in network.target.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    text = network.collate(documents)
    actions = network.act(text, 2, 3, epsilon=1)
    gains = torch.from_numpy(gains_of(actions.numpy(), Reward.of(documents)))
    values, targets = network.values_and_targets(Experience(text, actions, gains))
    assert not targets.requires_grad
    for document, episode, turn in np.ndindex(actions.shape):
        row, picks = ROWS[document], actions[document, episode, : turn + 1].tolist()
        last = min(3, len(row["article"])) - 1
        value = target = 0
        if turn <= last:
            value = values_after(network.online, system, row, picks[:-1])[picks[-1]]
            target = 10 * (reward_of(row, picks) - reward_of(row, picks[:-1]))
        if turn < last:
            target += 0.8 * values_after(network.target, system, row, picks).max().item()
        assert values[document, episode, turn].item() == pytest.approx(float(value), abs=1e-5)
        assert targets[document, episode, turn].item() == pytest.approx(target, abs=1e-5)


def test_scores_follow_the_greedy_picks(system):
    picks = []
    for _ in range(4):
        picks.append(values_after(system.network.online, system, ROWS[0], picks).argmax().item())
    [scores] = system.score(documents_of(system, ROWS[:1]), 4)
    assert np.argsort(-scores)[: np.isfinite(scores).sum()].tolist() == picks


def test_the_target_network_is_copied_on_schedule(system):
    online, target = system.network.online.content, system.network.target.content
    same = []
    for step in range(7):
        online.bias.data += 1
        play(system, ROWS, step)
        same.append(torch.equal(online.bias, target.bias))
    assert same == [True, False, False, True, False, False, True]


def test_replay_gives_back_the_documents_of_recent_steps(system):
    rows = varied_rows([3, 9, 4, 6])
    for step, row in enumerate(rows):
        play(system, [row], step)
    recalled = system.network.memory.recall(np.array([0.0, 0.99]))
    expected = system.network.collate(documents_of(system, rows[1:3]))
    assert recalled.text.counts == expected.counts
    assert torch.equal(recalled.text.ids, expected.ids)
    for row, actions, gains in zip(rows[1:3], recalled.actions, recalled.gains, strict=True):
        assert gains[0].sum().item() == pytest.approx(10 * reward_of(row, actions[0].tolist()))


def test_a_step_that_is_tried_again_changes_nothing_more(system):
    play(system, varied_rows([4, 4], seed=1), 0)
    loss = play(system, ROWS, 1)
    state = {name: tensor.clone() for name, tensor in system.network.state_dict().items()}
    assert play(system, ROWS) == loss
    torch.testing.assert_close(dict(system.network.state_dict()), state, atol=0, rtol=0)
