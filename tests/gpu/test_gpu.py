"""`make gpu-check`: a short training and Table 6 at the real model size, with random weights."""

import numpy as np
import pytest
import torch

import harness
from harness.measure.meter import Meter
from harness.models.encoder import Encoder, EncoderConfig, LibraryEncoder, pack
from harness.training.hardware import Hardware
from tests.support import save_random_encoder, write_planted


@pytest.fixture(scope="module", autouse=True)
def gpu():
    if not torch.cuda.is_available():
        pytest.exit("The GPU check needs a CUDA GPU and a CUDA build of torch.", 1)


def news_length_rows(count, seed):
    """About 860 tokens an article, as in CNN/DailyMail; the reference is its first sentence."""
    rng = np.random.default_rng(seed)
    rows = []
    for sentences in rng.lognormal(3.35, 0.55, count).astype(int) + 1:
        article = [" ".join(f"w{w}" for w in rng.integers(0, 200, 25)) for _ in range(sentences)]
        rows.append({"article": article, "highlights": article[:1]})
    return rows


def test_the_fused_path_equals_the_library():
    torch.manual_seed(0)
    config = EncoderConfig(layers=3, dropout=0)
    ours = Encoder(config).cuda()
    theirs = LibraryEncoder(ours)
    documents = [np.random.default_rng(n).integers(3, 1000, n) for n in (4096, 700, 3, 1300)]
    marks = [np.arange(0, len(document), 26) for document in documents]
    packed = Hardware("cuda", "fp32", 1).move(pack(documents, marks, config))
    outputs = ours(packed), theirs(packed)
    for output in outputs:
        output[:, 0].mean().backward()
    assert ours.backend == "flex+compiled"
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=0)
    gradients = ours.words.weight.grad, theirs.model.get_input_embeddings().weight.grad
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


def test_nvml_sees_this_gpus_work():
    with Meter(torch.cuda) as meter:
        x = torch.randn(16_384, 16_384, device="cuda", dtype=torch.bfloat16)
        while meter.read(1).seconds < 2:
            x @ x
        gpu = meter.read(1).gpu
    print(gpu)
    assert gpu.nvml_peak_mib >= gpu.allocator_peak_mib >= 1024
    for figure in ("utilisation_percent", "energy_joules"):
        assert figure in gpu.missing or getattr(gpu, figure) > 10


def test_a_short_training_and_table_6(tmp_path_factory):
    run = harness.run_suite(
        scale="paper",
        data=write_planted(tmp_path_factory.mktemp("data"), (1024, 64, 64), news_length_rows),
        systems=["long-trans-extr"],
        settings={
            "encoder": str(save_random_encoder(tmp_path_factory.mktemp("base"), vocab_size=50_265)),
            **{"steps": 40, "frozen_steps": 20, "frozen_rate": 3e-4, "warmup_steps": 5},
            "validate_every": 10,
        },
        out="runs/gpu-check",
    )
    assert [each.reason for each in (*run.results, *run.attention.costs) if each.reason] == []
    training = run.results[0].training
    assert training.backend == "flex+compiled"
    assert training.validations[-1].loss < training.validations[0].loss
    for cost in run.attention.costs:
        if cost.hours_per_epoch:
            memory = cost.cost.gpu.allocator_peak_mib
            print(
                f"{cost.mode}: {60 * cost.hours_per_epoch:.1f} minutes an epoch, {memory:.0f} MiB"
            )
