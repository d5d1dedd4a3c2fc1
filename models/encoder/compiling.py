"""Compiling a function once for all lengths, and checking the result before it is trusted."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from harness.models.fast_cpu import autocast_dtype

logger = logging.getLogger(__name__)


@cache
def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    from torch.fx.experimental import _config as shapes

    # Each precision, width and gradient mode is a variant. Past the limit, `fullgraph` raises an
    # error where flex would otherwise build n x n scores. Sizes that happen to be equal in the
    # first batch must not be taken for one size.
    variants = torch.compile(function, dynamic=True, fullgraph=True)

    def call(*inputs: Any) -> Tensor:
        with torch._dynamo.config.patch(recompile_limit=64), shapes.patch(use_duck_shape=False):  # type: ignore[attr-defined]
            return variants(*inputs)

    return call


def agrees(
    name: str, fast: Callable[[], Tensor], portable: Callable[[], Tensor], inputs: Sequence[Tensor]
) -> bool:
    """Whether `fast` runs and gives `portable`'s output and, where enabled, its gradients."""
    expected = _output_and_gradients(portable, inputs)
    try:
        found = _output_and_gradients(fast, inputs)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # A compiler fails in many ways, and none need end the run.
        cause = str(error).strip().partition("\n")[0]
        logger.warning("%s failed (%s); using the slower portable code.", name, cause)
        return False
    pairs = zip(found, expected, strict=True)
    difference = float(torch.stack([(a - b).norm() / b.norm() for a, b in pairs]).max())
    # The bound for fp32 leaves room for TF32.
    if difference < (5e-3 if autocast_dtype(inputs[0]) == torch.float32 else 4e-2):
        return True
    logger.warning("%s is off by %.2g; using the slower portable code.", name, difference)
    return False


def _output_and_gradients(run: Callable[[], Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    output = run()
    gradients: Sequence[Tensor] = ()
    if output.requires_grad:
        direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
        gradients = torch.autograd.grad(output, inputs, direction.to(output))
    return [each.detach().float() for each in (output, *gradients)]
