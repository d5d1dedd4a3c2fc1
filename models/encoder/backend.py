"""The choice between the fused CUDA code and the portable code."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.models.encoder.compiling import agrees, compiled
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.flex import Flex
from harness.models.encoder.packing import pack
from harness.models.encoder.pattern import Kernel, Pattern, Spans
from harness.models.encoder.tiled import Tiled
from harness.models.encoder.whole import Whole
from harness.models.fast_cpu import autocast_dtype

FUSED_DEVICES = ("cuda",)
_CPU_ROWS = 1024


class Backend(NamedTuple):
    name: str
    kernel: Callable[[Pattern], Kernel]
    call: Callable[[nn.Module, Tensor, Tensor], Tensor]  # runs a layer's feed-forward part


def _call(feed_forward: nn.Module, x: Tensor, attended: Tensor) -> Tensor:
    return feed_forward(x, attended)


def _call_in_pieces(feed_forward: nn.Module, x: Tensor, attended: Tensor) -> Tensor:
    """On a CPU, small temporaries are reused, where large ones come fresh from the system."""
    pieces = -(-len(x) // _CPU_ROWS) if x.is_cpu else 1
    if pieces <= 1:
        return feed_forward(x, attended)
    return torch.cat([*map(feed_forward, x.chunk(pieces), attended.chunk(pieces))])


def _portable_kernel(pattern: Pattern) -> Kernel:
    is_on_a_cpu = pattern.spans.local_end.is_cpu
    return Whole(pattern) if is_on_a_cpu and Whole.suits(pattern) else Tiled(pattern)


PORTABLE = Backend("tiled", _portable_kernel, _call_in_pieces)


def choose_backend(
    config: EncoderConfig,
    x: Tensor,
    training: bool,
    feed_forward: Callable[[EncoderConfig], nn.Module],
) -> Backend:
    """The fastest code that has passed its check, for states like `x`."""
    if not config.fused or x.device.type not in FUSED_DEVICES:
        return PORTABLE
    case = x.device, autocast_dtype(x), torch.is_grad_enabled()
    backend = PORTABLE
    if not (training and config.attention_dropout) and _flex_works(config, *case):
        backend = backend._replace(name="flex", kernel=Flex)
    if _compiling_works(feed_forward, config, *case):
        backend = backend._replace(name=f"{backend.name}+compiled", call=compiled(_call))
    return backend


@cache
def _flex_works(
    config: EncoderConfig, device: torch.device, dtype: torch.dtype, gradients: bool
) -> bool:
    # Lengths that give blocks of every kind: full, partial, skipped, ragged and shared.
    documents = [np.zeros(length, int) for length in (900, 1, 70, 333)]
    marks = [np.arange(0, len(document), 23) for document in documents]
    packed = pack(documents, marks, EncoderConfig())
    shape = 3, len(packed.tokens), config.heads, config.width // config.heads
    q, k, v = (each.clone().requires_grad_(gradients) for each in _random(shape, device, dtype))

    def attend(kernel: Callable[[Pattern], Kernel]) -> Tensor:
        outputs = []
        patterns = packed.local[0], packed.global_
        for pattern, queries in zip(patterns, q.tensor_split([packed.local_rows]), strict=True):
            spans = Spans(*(bound.to(device) for bound in pattern.spans))
            outputs.append(kernel(pattern._replace(spans=spans))(queries.clone(), k, v, 0.0))
        return torch.cat(outputs)

    return agrees("FlexAttention", lambda: attend(Flex), lambda: attend(Tiled), (q, k, v))


@cache
def _compiling_works(
    feed_forward: Callable[[EncoderConfig], nn.Module],
    config: EncoderConfig,
    device: torch.device,
    dtype: torch.dtype,
    gradients: bool,
) -> bool:
    x, attended = _random((2, 300, config.width), device, torch.float32)
    inputs = [each.clone().requires_grad_(gradients) for each in (x, attended.to(dtype))]
    # At a rate that drops nothing, the dropout code is compiled and the outputs still compare.
    config = config.model_copy(update={"dropout": min(config.dropout, 1e-9)})
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        module = feed_forward(config).to(device).train(gradients)
        return agrees(
            "The compiled layer",
            lambda: compiled(_call)(module, *inputs),
            lambda: module(*inputs),
            (*inputs, *module.parameters()),
        )


def _random(shape: tuple[int, ...], device: torch.device, dtype: torch.dtype) -> Tensor:
    """A check must leave the run's random numbers alone, or a resumed run would differ."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(device, dtype)
