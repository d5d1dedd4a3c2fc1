"""What the work ran on."""

import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from harness.core.processes import core_count
from harness.measure.gpus import usable_gpus

_LIBRARIES = ("harness", "torch", "transformers", "numpy", "numba", "nupunkt")


@cache
def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.machine()}, {core_count()} cores"


def hardware_name() -> str:
    return ", ".join([cpu_name(), *sorted({gpu.name for gpu in usable_gpus()})])


def environment() -> dict[str, str]:
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "hardware": hardware_name(),
        "gpus": str(len(usable_gpus())),
        **{library: version(library) for library in _LIBRARIES},
    }
