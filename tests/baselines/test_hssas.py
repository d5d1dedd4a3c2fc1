import torch

from tests.baselines.trained import system_of


def test_the_logit_is_the_sum_of_its_terms(tiny_encoder):
    network = system_of("hssas", tiny_encoder).network.requires_grad_(False)
    network.positions.normal_()
    sentences, document = torch.randn(5, 32), torch.randn(32)
    summary, expected = torch.zeros(32), []
    for sentence, position in zip(sentences, network.positions, strict=False):
        logit = (
            network.content.weight[0] @ sentence
            + sentence @ network.salience.weight @ document
            - summary.tanh() @ network.novelty.weight @ sentence
            + network.position.weight[0] @ position
            + network.content.bias[0]
        )
        summary += logit.sigmoid() * sentence
        expected.append(logit)
    logits = network.classify(sentences[None], document[None], torch.zeros(1, 5, dtype=torch.bool))
    torch.testing.assert_close(logits[0], torch.stack(expected))


def test_novelty_lowers_a_repeat_only_of_a_likely_sentence(tiny_encoder):
    network = system_of("hssas", tiny_encoder).network.requires_grad_(False)
    network.novelty.weight.copy_(torch.eye(32))
    network.content.weight.zero_()
    one, other = torch.eye(32)[:2]

    def drops(bias):
        network.content.bias.fill_(bias)
        sentences = torch.stack([one, other, one])[None]
        return bias - network.classify(sentences, torch.zeros(1, 32), torch.zeros(1, 3) > 0)[0]

    torch.testing.assert_close(drops(20), torch.tensor([0, 0, 1.0]).tanh())
    torch.testing.assert_close(drops(-20), torch.zeros(3))
