"""Compiled code that is held against the portable code on the first input of each of its variants.

A variant depends on much: precision, gradients, dropout, sizes of one. So no look-alike is checked.
The compiler is asked whether it has seen the call, and if not, that very call is the check.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from harness.models.fast_cpu import autocast_dtype

logger = logging.getLogger(__name__)

_UNSEEN = "fail_on_recompile"


class Unusable(Exception):
    """Compiled code failed its check, and the pass must begin again without it."""


class Compiled:
    def __init__(self, name: str, function: Callable[..., Tensor]) -> None:
        self.name, self.function, self.usable = name, function, True

    def __call__(
        self, inputs: Sequence[Any], portable: Callable[[], Tensor], sources: Sequence[Tensor]
    ) -> Tensor:
        """`portable` gives the same output. The gradients of `sources` are compared too."""
        try:
            with torch.compiler.set_stance(_UNSEEN):
                return self._variants(*inputs)
        except RuntimeError as error:
            if _UNSEEN not in str(error):
                raise
        if problem := disagreement(lambda: self.compiling(*inputs), portable, sources):
            logger.warning("%s %s; using the slower portable code.", self.name, problem)
            self.usable = False
            raise Unusable
        return self.compiling(*inputs)

    def compiling(self, *inputs: Any) -> Tensor:
        from torch.fx.experimental import _config as shapes

        # Past the limit, `fullgraph` raises an error where flex would build n x n scores. Sizes
        # that happen to be equal in the first batch must not be taken for one size.
        with torch._dynamo.config.patch(recompile_limit=64), shapes.patch(use_duck_shape=False):  # type: ignore[attr-defined]
            return self._variants(*inputs)

    @cached_property
    def _variants(self) -> Callable[..., Tensor]:
        # With torch's own random numbers, dropout drops the same values in both.
        options: dict[str, Any] = {"fallback_random": True}
        return torch.compile(self.function, dynamic=True, fullgraph=True, options=options)


def disagreement(
    fast: Callable[[], Tensor], portable: Callable[[], Tensor], sources: Sequence[Tensor]
) -> str:
    """Empty if `fast` runs and gives `portable`'s output and any gradients."""
    expected = _output_and_gradients(portable, sources)
    try:
        found = _output_and_gradients(fast, sources)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # A compiler fails in many ways, and none need end the run.
        return f"failed ({str(error).strip().partition(chr(10))[0]})"
    sizes = torch.stack([each.norm() for each in expected])
    if not sizes.isfinite().all():
        return ""  # the training has diverged, which the trainer reports
    # A gradient that all but cancels is mostly rounding, so it is measured against the others.
    sizes[1:].clamp_(min=0.1 * max(sizes[1:].tolist(), default=0))
    gaps = torch.stack([(a - b).norm() for a, b in zip(found, expected, strict=True)])
    difference = float((gaps / sizes.clamp(min=1e-30)).max())
    # The bound for fp32 leaves room for TF32.
    bound = 5e-3 if autocast_dtype(sources[0]) == torch.float32 else 4e-2
    return "" if difference < bound else f"is off by {difference:.2g}"


def _output_and_gradients(run: Callable[[], Tensor], sources: Sequence[Tensor]) -> list[Tensor]:
    with _leaving_no_trace(sources[0].device):
        output = run()
        gradients: Sequence[Tensor] = ()
        if output.requires_grad:
            direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
            trained = [each for each in sources if each.requires_grad]
            gradients = torch.autograd.grad(output, trained, direction.to(output))
    return [each.detach().float() for each in (output, *gradients)]


@contextmanager
def _leaving_no_trace(device: torch.device) -> Iterator[None]:
    """On the run's random numbers, or on what a checkpointed layer is seen to save."""
    with (
        torch.random.fork_rng(devices=[device] if device.type == "cuda" else []),
        torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda saved: saved),
    ):
        yield
