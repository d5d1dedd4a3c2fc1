"""The device and the precision that a network runs in."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch

from harness.core.errors import InputError
from harness.core.forks import is_a_fork
from harness.core.processes import core_count, local_rank
from harness.measure.gpus import seen_by
from harness.training.settings import HardwareSettings

_TOKEN_BUDGETS = {"cuda": 65_536, "cpu": 8_192}


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str
    token_budget: int
    index: int = 0  # of the GPU

    @classmethod
    def choose(cls, settings: HardwareSettings) -> Self:
        gpus = [] if settings.device == "cpu" else seen_by(torch.cuda)
        usable = [gpu.index for gpu in gpus if not gpu.fault]
        if settings.device == "cuda" and not usable:
            why = gpus[0].fault if gpus else "torch finds no CUDA GPU. Install a CUDA build."
            raise InputError(f"device=cuda cannot be had: {why} Or --set device=cpu.")
        place = local_rank()
        if usable and place >= len(usable):
            raise InputError(
                f"There are more ranks than the {len(usable)} usable GPUs. Start fewer."
            )
        device, index = ("cuda", usable[place]) if usable else ("cpu", 0)
        precision: str = settings.precision
        if precision == "auto":
            precision = "bf16" if _has_bf16(device, index) else "fp32"
        return cls(device, precision, settings.token_budget or _TOKEN_BUDGETS[device], index)

    @property
    def place(self) -> torch.device:
        """With its index, as "cuda" alone is GPU 0 in every new thread."""
        return torch.device("cuda", self.index) if self.device == "cuda" else torch.device("cpu")

    @property
    def has_spare_core(self) -> bool:
        """Without one, a thread that prepares batches would stall all those that compute."""
        return self.device == "cuda" or (torch.get_num_threads() < core_count() and not is_a_fork())

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")

    @property
    def cuda(self) -> Any:
        """What a `Meter` takes."""
        return torch.cuda if self.device == "cuda" else None

    def move(self, batch: Any) -> Any:
        """Start copying a batch's tensors to the device, without waiting for it."""
        if self.device == "cpu":
            return batch
        with torch.cuda.device(self.place):  # pinning would otherwise open a context on GPU 0
            return map_tensors(batch, lambda t: t.pin_memory().to(self.place, non_blocking=True))


def map_tensors(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """The same nest of tuples, lists, dicts and dataclasses, with each tensor changed."""
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: map_tensors(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map_tensors(item, change) for item in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **map_tensors(fields, change))
    return value


def _has_bf16(device: str, index: int) -> bool:
    if device == "cuda":
        return torch.cuda.get_device_capability(index)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()
