import pytest
import torch
from torch import nn
from torch.testing import assert_close

from harness.models import fast_cpu


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
@pytest.mark.parametrize("shape", [(7, 24), (2, 5, 24), (24,), (0, 24)])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("bf16", [False, True])
def test_linear_equals_torchs(monkeypatch, shape, bias, bf16):
    monkeypatch.setattr(fast_cpu, "PREFERS_ONEDNN", True)
    monkeypatch.setattr(fast_cpu, "HAS_BF16", False)
    torch.manual_seed(0)
    ours, theirs = fast_cpu.Linear(24, 10, bias), nn.Linear(24, 10, bias)
    theirs.load_state_dict(ours.state_dict())
    x = torch.randn(shape, requires_grad=True)

    def run(linear):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            output = linear(x)
        return output, *torch.autograd.grad(output.square().sum(), (x, *linear.parameters()))

    tolerance = 0.05 if bf16 else 1e-5
    assert_close(run(ours), run(theirs), atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("rate", [1e-9, 0.1, 0.5, 0.9])
def test_dropout_drops_each_place_at_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    x = torch.ones(40_001, 4, requires_grad=True)
    output = fast_cpu.Dropout(rate)(x)
    output.sum().backward()

    assert (output == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert (output == 0).all(1).float().mean() == pytest.approx(rate**4, abs=0.01)
    assert output.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
    assert torch.equal(x.grad, output)


def test_dropout_follows_the_seed_and_is_off_in_evaluation():
    dropout, x = fast_cpu.Dropout(0.5), torch.randn(3, 33)
    outputs = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        outputs.append(dropout(x))
    assert torch.equal(outputs[0], outputs[1])
    assert not torch.equal(outputs[0], outputs[2])
    assert torch.equal(dropout.eval()(x), x)


def test_sizes_are_rounded_up_a_little_to_few():
    sizes = {count: fast_cpu.usual_size(count) for count in range(1, 8193)}
    assert all(count <= size <= max(count + 31, 1.125 * count) for count, size in sizes.items())
    assert len({*sizes.values()}) <= 48


def test_a_kept_bf16_weight_follows_the_weight():
    layer, x = fast_cpu.Linear(8, 4).eval(), torch.randn(5, 8)
    optimizer = torch.optim.AdamW(layer.parameters(), lr=1.0, fused=True)

    def check():
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            found = layer.eval()(x).float()
        torch.testing.assert_close(found, x @ layer.weight.T + layer.bias, atol=0.1, rtol=0.02)

    check()
    layer.load_state_dict(fast_cpu.Linear(8, 4).state_dict())
    check()
    for mode in (True, False):
        layer.train(mode)(x).sum().backward()
        optimizer.step()
        check()
