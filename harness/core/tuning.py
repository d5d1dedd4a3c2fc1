"""How native code runs in the harness's own processes. No result depends on any of it."""

import ctypes
import os
import platform
from collections.abc import Callable
from ctypes.util import find_library

import psutil

from harness.core.processes import core_count

# How long an idle OpenMP thread spins. Its own 300,000 starves the thread that it waits for when a
# core is busy, and none at all halves the speed of an idle machine.
_SPINS_ALONE, _SPINS_BESIDE_OTHERS = "3000", "1000"
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for them
_ALLOCATOR = "tcmalloc_minimal"


def tune_process(beside_others: bool = False) -> None:
    """Call it before torch is imported. What the user has set stays."""
    if "OMP_WAIT_POLICY" not in os.environ:
        spins = _SPINS_BESIDE_OTHERS if beside_others else _SPINS_ALONE
        os.environ.setdefault("GOMP_SPINCOUNT", spins)
    # oneDNN builds a kernel for each shape, and by default keeps too few of them.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        # It would give large blocks back to the system, which must then clear each page anew.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 256 << 20)
        mallopt(_TRIM_THRESHOLD, 1 << 30)


def allocator_environment() -> dict[str, str]:
    """For a new worker: tcmalloc, where it is installed and the user preloads nothing.

    oneDNN's kernels break up glibc's heap, whose every call then slows as a training goes on.
    """
    if psutil.LINUX and "LD_PRELOAD" not in os.environ and (found := find_library(_ALLOCATOR)):
        keeping = os.environ.get("TCMALLOC_RELEASE_RATE", "0")
        return {"LD_PRELOAD": found, "TCMALLOC_RELEASE_RATE": keeping}
    return {}


def others_are_busy(work: Callable[[], object]) -> bool:
    """Whether, while this thread did `work`, other programs took any of its cores."""
    psutil.cpu_percent()
    work()
    idle = psutil.cpu_count() * (1 - psutil.cpu_percent() / 100)
    return idle + 1 < core_count() - 0.5
