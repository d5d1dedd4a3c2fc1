import pytest
import torch

from harness.training.schedule import Schedule
from tests.baselines.trained import documents_of, system_of, varied_rows


@pytest.fixture
def parts(tiny_encoder):
    system = system_of("nn-se", tiny_encoder, steps=100, curriculum=0.5)
    [phase] = Schedule(system.settings, None, 1000).phases
    return system.network, phase, system.network.collate(documents_of(system, varied_rows([6])))


def test_a_label_reaches_only_later_sentences_until_the_curriculum_ends(parts):
    network, phase, text = parts
    none, third = torch.zeros(1, 6), torch.eye(6)[2:3]
    network.before_step(phase, 0)
    differs = network(text, none) != network(text, third)
    assert differs[0].tolist() == [False] * 3 + [True] * 3
    network.before_step(phase, 25)
    assert network.label_share == 0.5
    network.before_step(phase, 50)
    assert torch.equal(network(text, third), network(text))


def test_the_extractor_reads_each_sentence_scaled_by_its_probability(parts):
    network, phase, text = parts
    network.before_step(phase, 0)
    own = network(text)
    torch.testing.assert_close(network(text, own.sigmoid()), own)


def test_the_extractor_starts_from_the_end_of_the_document(parts):
    network, _, text = parts
    changed = text.ids.clone()
    changed[-2] += 1
    assert network(text)[0, 0] != network(text._replace(ids=changed))[0, 0]
