"""The choice between the fused CUDA code and the portable code."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from harness.models.encoder.compiling import Compiled
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.flex import ATTEND, Flex
from harness.models.encoder.pattern import Kernel, Pattern
from harness.models.encoder.stacked import LONGEST, Stacked
from harness.models.encoder.tiled import Tiled
from harness.models.encoder.whole import Whole

FUSED_DEVICES = ("cuda",)
_CPU_ROWS = 1024


class Backend(NamedTuple):
    name: str
    kernel: Callable[[Pattern], Kernel]
    call: Callable[[nn.Module, Tensor, Tensor], Tensor]  # runs a layer's feed-forward part


def _call(feed_forward: nn.Module, x: Tensor, attended: Tensor) -> Tensor:
    return feed_forward(x, attended)


LAYER = Compiled("The compiled layer", _call)


def _call_compiled(feed_forward: nn.Module, x: Tensor, attended: Tensor) -> Tensor:
    # `attended` derives from `x`. Through views, the check's gradients stop short of that path.
    x, attended = x.view_as(x), attended.view_as(attended)
    sources = x, attended, *feed_forward.parameters()
    return LAYER((feed_forward, x, attended), lambda: feed_forward(x, attended), sources)


def _call_in_pieces(feed_forward: nn.Module, x: Tensor, attended: Tensor) -> Tensor:
    """On a CPU, small temporaries are reused, where large ones come fresh from the system."""
    if not x.is_cpu or len(x) <= _CPU_ROWS:
        return feed_forward(x, attended)
    return torch.cat([*map(feed_forward, x.split(_CPU_ROWS), attended.split(_CPU_ROWS))])


def _portable_kernel(pattern: Pattern) -> Kernel:
    is_on_a_cpu = pattern.spans.local_end.is_cpu
    return Whole(pattern) if is_on_a_cpu and Whole.suits(pattern) else Tiled(pattern)


def _short_kernel(pattern: Pattern) -> Kernel:
    return Stacked(pattern) if Stacked.suits(pattern) else _portable_kernel(pattern)


PORTABLE = Backend("tiled", _portable_kernel, _call_in_pieces)


def choose_backend(
    config: EncoderConfig, device: torch.device, training: bool, every_row: bool = False
) -> Backend:
    """The fastest code that has failed no check. With `every_row`, all rows' states are wanted."""
    backend = PORTABLE
    if device.type == "cpu" and every_row and config.max_tokens <= LONGEST:
        backend = backend._replace(kernel=_short_kernel)
    if config.fused and device.type in FUSED_DEVICES:
        if ATTEND.usable and not (training and config.attention_dropout):
            backend = backend._replace(name="flex", kernel=Flex)
        if LAYER.usable:
            backend = backend._replace(name=f"{backend.name}+compiled", call=_call_compiled)
    return backend
