"""The encoder against transformers at base size, on a GPU where there is one."""

import os
import sys
from dataclasses import replace

import pytest
import torch

from harness.models.encoder import EncoderConfig
from tests.benchmarks.encoder_workload import (
    DEVICE,
    ON_GPU,
    ROUNDS,
    Workload,
    build,
    fastest,
    framed,
    matrix_product_rate,
    needed_flop,
    of_length,
    packed_on_device,
    peak_mib_in_fresh_process,
    spread,
    synthetic_articles,
    word_pieces,
)
from tests.models.encoder.samples import saved_bytes

SIDES = pytest.mark.parametrize("side", ["ours", "transformers"])
# Without bf16 instructions the products are emulated, so the peer needs a far smaller job.
EMULATES_BF16 = not ON_GPU and not torch.cpu._is_avx512_bf16_supported()
BERT = {"attention": "dense", "vocabulary": 30522, "max_tokens": 512, "token_types": 2}
MINILM = {"vocabulary": 30522, "width": 384, "layers": 6, "ffn": 1536}
SMALL = {"vocabulary": 30522, "width": 128, "layers": 2, "heads": 2, "ffn": 512}


@pytest.fixture(scope="module")
def articles(request):
    if ON_GPU and not os.environ.get("HARNESS_TEST_DATA"):
        return synthetic_articles()
    real = request.getfixturevalue("real_articles")
    return [[word_pieces(each) for each in sentences] for sentences, _ in real if sentences]


@pytest.fixture
def compare(request, benchmark, articles, side):
    """Time one side of the group that the test is named for."""

    def run(config, training=True, bf16=False, cpu_articles=4):
        if bf16 and EMULATES_BF16:
            config, cpu_articles = config.model_copy(update={"layers": 2, "max_tokens": 400}), 1
        count = 64 if ON_GPU else cpu_articles
        chosen = (spread(articles, count, round_) for round_ in range(1 + ROUNDS))
        workloads = [Workload([framed(a, config) for a in each], bf16, training) for each in chosen]
        if side == "ours":
            assert_same_outputs(config, workloads[0])
        benchmark.group = request.node.originalname.removeprefix("test_")
        measure(benchmark, side, config, workloads)

    return run


def assert_same_outputs(config, workload):
    """Without dropout, and to save time on a CPU, on every third document."""
    documents = workload.documents if ON_GPU else workload.documents[::3]
    check = replace(workload, documents=documents, training=False)
    ours, theirs = (check.run(build(config, peer), 4 if ON_GPU else 1) for peer in (False, True))
    if workload.bf16:
        assert (ours - theirs).norm() < 0.03 * theirs.norm()
    else:
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def measure(benchmark, side, config, workloads):
    """The first workload warms up, and each of the others is timed once.

    A shared machine's speed drifts, so the peer also takes turns with ours, for `ratio_in_turns`.
    """
    ours, workload, rounds = side == "ours", workloads[0], iter(workloads[1:])
    size, compiled = (workload.packed_batch_size, False) if ours else workload.best_peer(config)
    model = build(config, library=not ours, compiled=compiled)
    workload.run(model, size)
    rival, turns = None if ours else build(config), []
    if rival:
        workload.run(rival, workload.packed_batch_size)

    def next_round():
        current = next(rounds)
        if rival:
            turns.append(fastest(lambda: current.run(rival, current.packed_batch_size), 1))
        return (current,), {}

    output = benchmark.pedantic(lambda each: each.run(model, size), setup=next_round, rounds=ROUNDS)
    if turns and benchmark.stats:
        benchmark.extra_info["ratio_in_turns"] = benchmark.stats["total"] / sum(turns)
    assert output.isfinite().all()
    benchmark.extra_info.update(
        config.model_dump(include={"layers", "width", "dropout", "attention_dropout"}),
        device=DEVICE,
        backend=model.backend + "+compiled" * compiled,
        threads=torch.get_num_threads(),
        precision=("emulated bf16" if EMULATES_BF16 else "bf16") if workload.bf16 else "fp32",
        documents=len(workload.documents),
        tokens=workload.tokens,
        batch_size=min(size, len(workload.documents)),
    )
    if ours and not workload.training and benchmark.stats:
        rate = needed_flop(workload.documents, config) / benchmark.stats["min"]
        benchmark.extra_info["share_of_matrix_product_rate"] = rate / matrix_product_rate(
            workload.bf16
        )


@SIDES
def test_encoder_training_fp32(compare):
    compare(EncoderConfig())


@SIDES
def test_encoder_training_bf16(compare):
    compare(EncoderConfig(), bf16=True)


@SIDES
def test_encoder_inference_fp32(compare):
    compare(EncoderConfig(), training=False)


@SIDES
def test_encoder_inference_bf16(compare):
    compare(EncoderConfig(), training=False, bf16=True)


@SIDES
def test_minilm_inference_fp32(compare):
    compare(EncoderConfig(**MINILM), training=False, cpu_articles=8)


@SIDES
def test_minilm_inference_bf16(compare):
    compare(EncoderConfig(**MINILM), training=False, bf16=True, cpu_articles=8)


@SIDES
def test_bertsumext_training(compare):
    compare(EncoderConfig(**BERT), bf16=ON_GPU)


@SIDES
@pytest.mark.skipif(ON_GPU, reason="attention dropout is off by default, as flex has none")
def test_bertsumext_training_with_attention_dropout(compare):
    compare(EncoderConfig(**BERT, attention_dropout=0.1))


@SIDES
@pytest.mark.skipif(ON_GPU, reason="the small encoder is for CPUs")
def test_small_encoder_training(compare):
    compare(EncoderConfig(**SMALL), cpu_articles=16)


@pytest.mark.skipif(not ON_GPU and sys.platform != "linux", reason="reads /proc")
def test_encoder_training_memory(benchmark, articles):
    """The figures are the peaks. The time is of two whole processes, and means nothing."""
    config = EncoderConfig(layers=12 if ON_GPU else 4)  # with 12 the peer needs over 10 GB
    workload = Workload([of_length(articles, 4096)] * (2 if ON_GPU else 1), bf16=ON_GPU)
    benchmark.group = "encoder_training_memory"
    ours, theirs = benchmark.pedantic(
        lambda: [peak_mib_in_fresh_process(config, workload, library) for library in (False, True)]
    )
    benchmark.extra_info.update(peak_mib=ours, peer_peak_mib=theirs, layers=config.layers)
    assert ours <= 0.5 * theirs


@pytest.mark.parametrize("side", ["ours"])
def test_encoder_length_sweep(benchmark, articles, side):
    """Linear growth shows as flat figures per token. Each length has the same total of tokens."""
    config = EncoderConfig(layers=12 if ON_GPU else 2)
    encoder, total = build(config), 32_768 if ON_GPU else 4096

    def sweep():
        figures = {}
        for length in (512, 1024, 2048, 4096):
            documents = [of_length(articles, length)] * (total // length)
            seconds = Workload(documents, bf16=ON_GPU).seconds(encoder, len(documents))
            with torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
                saved = saved_bytes(encoder, packed_on_device(documents, config))
            figures[f"saved_kib_per_token_at_{length}"] = saved / total / 1024
            figures[f"microseconds_per_token_at_{length}"] = 1e6 * seconds / total
        return figures

    benchmark.group = "encoder_length_sweep"
    figures = benchmark.pedantic(sweep)
    benchmark.extra_info.update(figures, layers=config.layers)
    # Stored n x n scores would more than double it.
    assert figures["saved_kib_per_token_at_4096"] < 1.25 * figures["saved_kib_per_token_at_512"]
