"""The CUDA back end. Without a GPU it is traced as on one, but run by torch's reference code."""

import logging
import shutil

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn.attention import flex_attention
from torch.testing import assert_close

from harness.models.encoder import backend, compiling, flex, pack
from harness.models.encoder.tiled import Tiled
from harness.models.fast_cpu import Dropout
from harness.training.hardware import map_tensors
from tests.models.encoder.samples import (
    KINDS,
    output_and_gradients,
    random_documents,
    tiny_config,
    tiny_encoder,
)

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.fixture
def on_cpu(monkeypatch):
    """Offer the fused back end to the CPU, with `compile` standing in for `torch.compile`."""

    def offer(compile):
        torch._dynamo.reset()
        monkeypatch.setattr(backend, "FUSED_DEVICES", ("cpu",))
        monkeypatch.setattr(flex_attention, "_validate_device", lambda *tensors: None)
        monkeypatch.setattr(torch, "compile", compile)
        for each in (flex.ATTEND, backend.LAYER):
            fresh = compiling.Compiled(each.name, each.function)
            monkeypatch.setattr(each, "__dict__", fresh.__dict__)

    return offer


COMPILE = torch.compile


def through(compiler):
    return lambda function, options, **rest: COMPILE(function, backend=compiler, **rest)


def spoiling(word, spoil):
    """A compiler that runs a graph as it is, but spoils one whose code has the word."""

    def compiler(graph, inputs):
        return spoil(graph) if word in graph.code else graph.forward

    return through(compiler)


def assert_equals_portable(fused, lengths, device="cpu", tolerance=1e-4):
    portable = tiny_encoder(**fused.config.model_dump() | {"fused": False}).to(device)
    packed = map_tensors(pack(*random_documents(lengths), fused.config), lambda t: t.to(device))
    found, expected = (output_and_gradients(encoder, packed) for encoder in (fused, portable))
    assert portable.backend == "tiled"
    assert_close(found, expected, atol=tolerance, rtol=tolerance)


def test_the_fused_path_equals_the_portable_and_new_lengths_compile_nothing(on_cpu):
    counter = CompileCounterWithBackend("aot_eager")
    on_cpu(through(counter))
    encoder = tiny_encoder(layers=2, checkpointing=True)

    assert_equals_portable(encoder, [300, 45])
    assert_equals_portable(encoder, [20, 30])  # padded rows are no views
    assert encoder.backend == "flex+compiled"
    compilations = counter.frame_count
    for lengths in ([20], [256], [700, 513, 1, 64], [128, 128, 128]):
        assert_equals_portable(encoder, lengths)
    assert counter.frame_count == compilations


@pytest.mark.skipif(not shutil.which("g++"), reason="no C++ compiler")
def test_a_compiled_kernel_follows_the_block_mask(on_cpu):
    """Unlike the reference code, it reads the block tables. On a CPU its shapes must be fixed."""
    on_cpu(lambda function, **options: COMPILE(function, **options | {"dynamic": False}))
    config = tiny_config(window=512)
    pattern = pack(*random_documents([700, 3, 200, 600]), config).local[0]
    q, k, v = (torch.randn(rows, 2, 16) for rows in (pattern.queries, pattern.keys, pattern.keys))
    with torch.no_grad():
        assert_close(flex.Flex(pattern)(q, k, v, 0), Tiled(pattern)(q, k, v, 0))


def fail(graph):
    raise RuntimeError("no compiler")


def doubled(graph):
    return lambda *inputs: [2 * each for each in graph(*inputs)]


def test_a_failure_to_compile_falls_back_with_one_warning_each(on_cpu, caplog):
    on_cpu(spoiling("", fail))
    encoder = tiny_encoder()
    with caplog.at_level(logging.WARNING):
        assert_equals_portable(encoder, [40])
        assert_equals_portable(encoder, [50])
    assert encoder.backend == "tiled"
    assert caplog.text.count("; using the slower portable code") == 2


def test_a_wrong_kernel_is_caught_and_the_random_numbers_are_untouched(on_cpu, caplog):
    on_cpu(spoiling("flex_attention", doubled))
    encoder = tiny_encoder(layers=1)
    state = torch.get_rng_state()
    encoder(pack(*random_documents([40]), encoder.config))
    assert torch.equal(torch.get_rng_state(), state)
    assert encoder.backend == "tiled+compiled"
    assert "FlexAttention is off by" in caplog.text


@pytest.mark.parametrize("spoil", [fail, doubled])
def test_a_later_variant_is_checked_too_and_dropout_does_not_hide_it(on_cpu, monkeypatch, spoil):
    monkeypatch.setattr(Dropout, "forward", torch.nn.Dropout.forward)  # as on a GPU
    on_cpu(through(lambda graph, inputs: spoil(graph) if dropout == 0.25 else graph.forward))
    monkeypatch.setattr(flex.ATTEND, "usable", False)
    for dropout, expected in ((0.5, "tiled+compiled"), (0, "tiled+compiled"), (0.25, "tiled")):
        fused, portable = (
            tiny_encoder(layers=2, dropout=dropout, checkpointing=True, fused=each)
            for each in (True, False)
        )
        packed = pack(*random_documents([40]), fused.config)
        output_and_gradients(fused, packed)
        assert fused.backend == expected
        found = [
            torch.manual_seed(0) and output_and_gradients(e, packed) for e in (fused, portable)
        ]
        assert_close(*found)


@pytest.mark.parametrize("gradient", [1.1, float("nan")])
def test_a_kernel_that_is_wrong_in_its_gradient_alone_is_caught(gradient):
    x = torch.ones(5, requires_grad=True)

    def wrong():
        output = x * 2
        output.register_hook(lambda each: each * gradient)
        return output

    assert not compiling.disagreement(lambda: x + x, lambda: x * 2, [x])
    assert compiling.disagreement(wrong, lambda: x * 2, [x]).startswith("is off by")


def test_attention_dropout_rules_out_flex_in_training_alone():
    config, device = tiny_config(attention_dropout=0.1), torch.device("cuda")
    names = [backend.choose_backend(config, device, training).name for training in (1, 0)]
    assert names == ["tiled+compiled", "flex+compiled"]


@needs_cuda
@pytest.mark.parametrize("attention", KINDS)
def test_the_fused_path_equals_the_portable_on_a_gpu(attention):
    encoder = tiny_encoder(attention=attention, window=256).cuda()
    for lengths in ([700, 513, 1, 64], [20]):
        assert_equals_portable(encoder, lengths, "cuda")
    assert encoder.backend == "flex+compiled"


@needs_cuda
def test_a_step_never_waits_for_the_gpu():
    encoder = tiny_encoder(dropout=0.1).cuda()
    packed = map_tensors(pack(*random_documents([700, 64]), encoder.config), torch.Tensor.cuda)
    for mode in ("default", "error"):  # the first step compiles and checks
        torch.cuda.set_sync_debug_mode(mode)
        try:
            with torch.autocast("cuda", torch.bfloat16):
                output = encoder(packed)
            output.square().mean().backward()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert encoder.backend == "flex+compiled"
