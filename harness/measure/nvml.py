"""The only module that talks to NVML."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pynvml

from harness.measure.cost import GpuCost

MIB = 2**20
NVML_FIGURES = ("nvml_peak_mib", "utilisation_percent", "energy_joules")
_POLL_SECONDS = 0.1


def gpu_names() -> list[str]:
    """All the machine's GPUs that this user may open, whatever CUDA_VISIBLE_DEVICES says."""
    names = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):
                names.append(pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(index)))
    return names


class NvmlMonitor:
    """Polls one GPU. It goes by UUID, as NVML's indices ignore CUDA_VISIBLE_DEVICES."""

    def __init__(self, uuid: str) -> None:
        self._missing: dict[str, str] = {}
        self._memory: list[int] = []
        self._utilisation: list[int] = []
        self._stopped = threading.Event()
        try:
            pynvml.nvmlInit()
            self._handle = _handle_of(uuid)
        except pynvml.NVMLError as error:
            self._missing = dict.fromkeys(NVML_FIGURES, f"NVML: {error}")
        self._first_energy = self._energy()
        self._poll()
        threading.Thread(target=self._keep_polling, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def read(self) -> GpuCost:
        self._poll()
        energy = self._energy()
        missing = dict(self._missing)
        if energy == self._first_energy:
            missing.setdefault("energy_joules", "too brief for the energy counter to move")
        figures: dict[str, Callable[[], float]] = {
            "nvml_peak_mib": lambda: max(self._memory) / MIB,
            "utilisation_percent": lambda: sum(self._utilisation) / len(self._utilisation),
            "energy_joules": lambda: (energy - self._first_energy) / 1000,
        }
        read = {name: figure() for name, figure in figures.items() if name not in missing}
        return GpuCost(**read, missing=missing)

    def _keep_polling(self) -> None:
        while not self._stopped.wait(_POLL_SECONDS):
            self._poll()

    def _poll(self) -> None:
        # The first version of this call counts the driver's reserve as used.
        if memory := self._ask(
            "nvml_peak_mib", pynvml.nvmlDeviceGetMemoryInfo, pynvml.nvmlMemory_v2
        ):
            self._memory.append(memory.used)
        if rates := self._ask("utilisation_percent", pynvml.nvmlDeviceGetUtilizationRates):
            self._utilisation.append(rates.gpu)

    def _energy(self) -> Any:
        return self._ask("energy_joules", pynvml.nvmlDeviceGetTotalEnergyConsumption)

    def _ask(self, figure: str, query: Callable[..., Any], *arguments: object) -> Any:
        if figure in self._missing:
            return None
        try:
            return query(self._handle, *arguments)
        except pynvml.NVMLError as error:
            self._missing[figure] = f"NVML: {error}"
            return None


def _handle_of(uuid: str) -> Any:
    # torch gives the UUID without the prefix that says whether it is a whole GPU or a slice.
    try:
        return pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
    except pynvml.NVMLError_NotFound:
        return pynvml.nvmlDeviceGetHandleByUUID(f"MIG-{uuid}")
