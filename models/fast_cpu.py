"""Drop-in `Linear` and `Dropout` that avoid torch's slow CPU kernels. On a GPU they are torch's.

Kernels are chosen by the processor's capabilities, never by timing, so that a run repeats exactly.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.measure.machine import cpu_name

_HAS_ONEDNN = torch.backends.mkldnn.is_available()
HAS_BF16 = _HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()
# MKL, which torch calls for fp32, leaves AVX-512 unused on AMD processors.
PREFERS_ONEDNN = (
    _HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512" and "AMD" in cpu_name()
)
_LEVELS = 2**16
_SMALL_WEIGHT = 2**18  # with a larger one, padding costs more than building a kernel


def autocast_dtype(x: Tensor) -> torch.dtype:
    """The type in which a product with `x` would be computed."""
    device = x.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype


def is_emulated(x: Tensor) -> bool:
    """Whether torch would multiply `x` in a scalar loop, 10 to 100 times slower than in fp32."""
    return x.is_cpu and x.dtype == torch.bfloat16 and not HAS_BF16


def usual_size(count: int) -> int:
    """`count`, rounded up to one of few sizes: oneDNN takes up to 2 ms to build each new kernel."""
    step = max(32, 1 << max(count.bit_length() - 4, 0))
    return -(-count // step) * step


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` on matrices of one type, without gradients."""
    if is_emulated(x):
        # What bf16 hardware does: rounded inputs, a sum in fp32, a rounded output.
        bias = None if bias is None else bias.float()
        return product(x.float(), weight.float(), bias).bfloat16()
    if _suits_onednn(x) and x.numel() and weight.numel():
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    with torch.autocast(x.device.type, enabled=False):
        return F.linear(x, weight, bias)


def _suits_onednn(x: Tensor) -> bool:
    return PREFERS_ONEDNN and x.is_cpu and x.dtype == torch.float32


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            product(gradient, weight.T) if for_x else None,
            product(gradient.T, x.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )


class Linear(nn.Linear):
    _cast: tuple[object, Tensor] | None = None

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or torch.compiler.is_compiling():
            return super().forward(input)
        x = input.to(autocast_dtype(input)).reshape(-1, self.in_features)
        count = x.shape[0]
        builds_kernels = _suits_onednn(x) or (x.dtype == torch.bfloat16 and HAS_BF16)
        if builds_kernels and self.weight.numel() <= _SMALL_WEIGHT and usual_size(count) > count:
            padding = x.new_zeros(usual_size(count) - count, self.in_features)
            rows = self._multiply(torch.cat([x, padding]))[:count]
        else:
            rows = self._multiply(x)
        return rows.reshape(*input.shape[:-1], self.out_features)

    def train(self, mode: bool = True) -> Self:
        if mode:
            self._cast = None  # the weight may learn without this layer being called
        return super().train(mode)

    def _multiply(self, x: Tensor) -> Tensor:
        weight = self._weight_for(x)
        if not (is_emulated(x) or _suits_onednn(x)):
            return F.linear(x, weight, self.bias)
        bias = None if self.bias is None else self.bias.to(x.dtype)
        return _Product.apply(x, weight.to(x.dtype), bias)

    def _weight_for(self, x: Tensor) -> Tensor:
        """While nothing learns, the weight is rounded once rather than in each pass."""
        weight = self.weight
        learns = self.training or (weight.requires_grad and torch.is_grad_enabled())
        if learns or weight.dtype == x.dtype or torch.is_inference_mode_enabled():
            self._cast = None  # a fused optimizer changes weights and not their versions
            return weight
        state = weight.data_ptr(), weight._version, x.dtype
        if self._cast is None or self._cast[0] != state:
            self._cast = state, weight.detach().to(x.dtype)
        return self._cast[1]


def dropout_noise(like: Tensor, rate: float, generator: torch.Generator | None = None) -> Tensor:
    """0 with probability `rate`, to 1 in 65,536, else 1 / (1 - rate). Each draw serves four."""
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    if not dropped:
        return torch.ones_like(like)
    draws = like.new_empty(-(-like.numel() // 4), dtype=torch.int64)
    levels = draws.random_(-(2**63), None, generator=generator).view(torch.int16)
    # Arithmetic on integers is vectorised, where comparisons and masks are not.
    lowest_kept = dropped - _LEVELS // 2
    kept = levels.clamp_(lowest_kept - 1, lowest_kept).sub_(lowest_kept - 1)
    return kept[: like.numel()].view(like.shape).to(like.dtype).mul_(_LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu and 0 < self.p < 1:
            return input * dropout_noise(input, self.p)
        return super().forward(input)
