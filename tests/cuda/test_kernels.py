"""`make cuda-check`: the kernels that real passes generate, for three generations of GPU."""

import os
import subprocess
import sys

import pytest
import torch

from harness.models import fast_cpu
from harness.models.encoder import EncoderConfig, compiling, pack
from harness.models.encoder.model import Encoder
from harness.models.encoder.modern import ModernEncoder
from tests.cuda.emulation import CARDS, compiler, emulating
from tests.cuda.kernels import interpreted
from tests.models.encoder.samples import output_and_gradients, random_documents, roughen
from tests.models.encoder.test_backend import COMPILE, on_cpu  # noqa: F401

MODERN = {"attention": "own", "rotary_bases": (160_000, 10_000), "window": (8192, 128)}
FAMILIES = pytest.mark.parametrize("family", ["longformer", "modernbert"])


@pytest.fixture(autouse=True)
def as_on_cuda(on_cpu, monkeypatch):  # noqa: F811
    def dropout(self, x):
        return torch.native_dropout(x, self.p, True)[0] if self.training and self.p else x

    def compile(function, options, **rest):
        return COMPILE(function, backend=lambda *graph: compiler(*graph, options), **rest)

    on_cpu(compile)
    monkeypatch.setattr(fast_cpu.Linear, "forward", torch.nn.Linear.forward)
    monkeypatch.setattr(fast_cpu.Dropout, "forward", dropout)


def encoder_of(family, **changes):
    torch.manual_seed(0)
    config = EncoderConfig(**{"vocabulary": 50, "layers": 2} | changes)
    if family == "longformer":
        return Encoder(config)
    return ModernEncoder(config.model_copy(update=MODERN))


def passes(encoder, lengths, dtype):
    """Training and scoring, as a run does."""
    packed = pack(*random_documents(lengths), encoder.config)
    torch.manual_seed(0)
    with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
        trained = output_and_gradients(encoder.train(), packed)
        with torch.no_grad():
            return [trained[0], encoder.eval()(packed), *trained[1].values()]


@FAMILIES
@pytest.mark.parametrize("card", CARDS, ids=lambda card: f"sm_{card.capability}")
def test_the_kernels_of_a_base_model_compile_and_fit(card, family, tmp_path, monkeypatch):
    """Nothing is run, so there is no result to check."""
    sources, idle = [], type("Idle", (), {"run": lambda *_, **__: None})()
    monkeypatch.setattr(compiling, "disagreement", lambda *_: "")
    with emulating(card, lambda *kernel: sources.append(kernel) or idle):
        passes(
            encoder_of(family),
            [700, 300],
            torch.bfloat16 if card.capability >= 80 else torch.float32,
        )
    assert {"tem_fused_flex_attention_backward", "gelu"} == {
        word
        for word in ("tem_fused_flex_attention_backward", "gelu")
        for n, _ in sources
        if word in n
    }
    paths = [tmp_path / f"{name}-{number}.py" for number, (name, _) in enumerate(set(sources))]
    for path, (_, source) in zip(paths, set(sources), strict=True):
        path.write_text(source)
    command = [sys.executable, "-m", "tests.cuda.kernels", *paths]
    needs = subprocess.check_output(command, env=os.environ | {"TRITON_INTERPRET": "0"}).split()
    most = max(map(int, needs))
    print(f"\n{card.name}, {family}: {len(needs)} kernels, at most {most:,} bytes of shared memory")
    assert 0 < most <= card.shared_memory


# The interpreter has no bf16, and fp16 takes the same paths through the kernels.
@pytest.mark.parametrize(
    ("card", "family", "dtype", "tolerance"),
    [
        (CARDS[0], "longformer", torch.float32, 1e-4),
        (CARDS[1], "modernbert", torch.float32, 1e-4),
        (CARDS[1], "longformer", torch.float16, 2e-2),
        (CARDS[2], "longformer", torch.float16, 2e-2),
    ],
)
def test_interpreted_kernels_equal_the_portable_code(card, family, dtype, tolerance):
    sizes = {"width": 128, "heads": 2, "ffn": 192, "window": 256}
    fused, portable = (roughen(encoder_of(family, fused=each, **sizes)) for each in (True, False))
    worst = 0
    with emulating(card, interpreted):
        for lengths in ([420, 3, 130], [40]):
            found, expected = (passes(each, lengths, dtype) for each in (fused, portable))
            assert fused.backend == "flex+compiled"
            pairs = zip(found, expected, strict=True)
            worst = max(worst, *(float((a - b).norm() / b.norm()) for a, b in pairs))
    print(f"\n{card.name}, {family}, {dtype}: off by at most {worst:.1e}")
    assert worst < tolerance
