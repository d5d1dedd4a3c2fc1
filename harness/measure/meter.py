"""The cost of one piece of work. Each runs in a fresh process, so the peaks are its own."""

import resource
import sys
import time
from collections.abc import Sequence
from typing import Any, Self

from harness.measure.cost import Cost, GpuCost
from harness.measure.machine import cpu_name
from harness.measure.nvml import MIB, NVML_FIGURES, NvmlMonitor

_GPU_FIGURES = ("allocator_peak_mib", *NVML_FIGURES)


class Meter:
    """`cuda` is `torch.cuda` where the work runs on a GPU."""

    def __init__(self, cuda: Any = None) -> None:
        self._cuda = cuda

    def __enter__(self) -> Self:
        if self._cuda:
            self._cuda.synchronize()
            self._cuda.reset_peak_memory_stats()
            self._gpu = self._cuda.get_device_properties(self._cuda.current_device())
            self._nvml = NvmlMonitor(str(self._gpu.uuid))
        self._start = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        if self._cuda:
            self._nvml.stop()

    def read(self, documents: int) -> Cost:
        if self._cuda:
            self._cuda.synchronize()
        seconds = time.perf_counter() - self._start
        if self._cuda:
            gpu, hardware = self._nvml.read(), self._gpu.name
            gpu.allocator_peak_mib = self._cuda.max_memory_allocated() / MIB
        else:
            gpu = GpuCost(missing=dict.fromkeys(_GPU_FIGURES, "ran on the CPU, with no CUDA GPU"))
            hardware = cpu_name()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return Cost(
            seconds=seconds,
            documents=documents,
            documents_per_second=documents / seconds,
            peak_rss_mib=peak / (MIB if sys.platform == "darwin" else 1024),
            gpu=gpu,
            hardware=hardware,
        )


def total_cost(parts: Sequence[Cost]) -> Cost:
    """Of pieces of work done one after another."""
    seconds = sum(part.seconds for part in parts)
    documents = sum(part.documents for part in parts)
    missing = {name: why for part in parts for name, why in part.gpu.missing.items()}
    combine: dict[str, Any] = {
        "allocator_peak_mib": max,
        "nvml_peak_mib": max,
        "utilisation_percent": lambda values: (
            sum(value * part.seconds for value, part in zip(values, parts, strict=True)) / seconds
        ),
        "energy_joules": sum,
    }
    figures = {
        name: combine[name]([getattr(part.gpu, name) for part in parts])
        for name in _GPU_FIGURES
        if name not in missing
    }
    return Cost(
        seconds=seconds,
        documents=documents,
        documents_per_second=documents / seconds,
        peak_rss_mib=max(part.peak_rss_mib for part in parts),
        gpu=GpuCost(**figures, missing=missing),
        hardware=" and ".join(dict.fromkeys(part.hardware for part in parts)),
    )
