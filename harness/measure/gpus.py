"""Which of the machine's GPUs torch can use, and why not the others."""

import os
import re
import warnings
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from harness.measure.nvml import gpu_names

_OTHER_BUILD = "Install a build of torch that suits it, from pytorch.org."


class Gpu(NamedTuple):
    index: int  # type: ignore[assignment]  # as torch counts in this process
    name: str
    fault: str = ""
    uuid: str = ""

    @property
    def visible_as(self) -> str:
        """The CUDA_VISIBLE_DEVICES that leaves a child process this one alone."""
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return visible.split(",")[self.index].strip() if visible else str(self.index)


def seen_by(cuda: Any) -> list[Gpu]:
    """`cuda` is `torch.cuda`. Nothing is allocated, so a busy GPU counts too."""
    if not cuda.is_available():
        return []
    gpus, built = [], cuda.get_arch_list()
    for index in range(cuda.device_count()):
        gpu = cuda.get_device_properties(index)
        fault = f"this torch has no code for sm_{gpu.major}{gpu.minor}. {_OTHER_BUILD}"
        runs = any(_runs_on(arch, gpu.major, gpu.minor) for arch in built)
        gpus.append(Gpu(index, gpu.name, "" if runs else fault, str(gpu.uuid)))
    return gpus


def _runs_on(arch: str, major: int, minor: int) -> bool:
    """Machine code serves later GPUs of its generation, and PTX all later ones."""
    parts = re.fullmatch(r"(sm|compute)_(\d+)(\d)[a-z]?", arch)
    if not parts:
        return True  # not NVIDIA's, so there is nothing to go by
    built = int(parts[2]), int(parts[3])
    return built <= (major, minor) and (parts[1] == "compute" or built[0] == major)


@cache
def listed_gpus() -> list[Gpu]:
    """torch is loaded only where NVML lists a GPU that this process may see."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0] in ("", "-1")
    if is_hidden or not (names := gpu_names()):
        return []
    fault = f"torch {version('torch')} is built for CPUs alone. {_OTHER_BUILD}"
    if not version("torch").endswith("+cpu"):
        import torch

        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            if gpus := seen_by(torch.cuda):
                return gpus
        cause = str(said[0].message).partition(". ")[0] if said else "torch finds no GPU"
        fault = f"{cause}. Update the NVIDIA driver, or install a torch that is built for it."
    return [Gpu(index, name, fault) for index, name in enumerate(names)]


def usable_gpus() -> list[Gpu]:
    return [gpu for gpu in listed_gpus() if not gpu.fault]


def gpu_warnings() -> list[str]:
    faults = (f"The GPU {gpu.name} is not used: {gpu.fault}" for gpu in listed_gpus() if gpu.fault)
    return [*dict.fromkeys(faults)]
