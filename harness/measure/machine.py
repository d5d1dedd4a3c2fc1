"""What the work ran on."""

import os
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from harness.core.processes import core_count
from harness.measure.nvml import gpu_names

_LIBRARIES = ("harness", "torch", "transformers", "numpy", "numba", "nupunkt")


@cache
def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.machine()}, {core_count()} cores"


def usable_gpus() -> list[str]:
    """A CUDA_VISIBLE_DEVICES value for each GPU that torch can use, found without importing it."""
    present = [] if version("torch").endswith("+cpu") else list(gpu_names())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not present:
        return present
    return [name for name in visible.split(",") if name and not name.startswith("-")]


def hardware_name() -> str:
    return ", ".join([cpu_name(), *sorted(set(gpu_names().values()) if usable_gpus() else [])])


def environment() -> dict[str, str]:
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "hardware": hardware_name(),
        "gpus": str(len(usable_gpus())),
        **{library: version(library) for library in _LIBRARIES},
    }
