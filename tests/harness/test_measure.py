from types import SimpleNamespace

import pynvml
import pytest

from harness.measure.meter import Meter, total_cost

MIB = 2**20


class FakeNvml:
    """Two GPUs. NVML's first is not the one that CUDA_VISIBLE_DEVICES leaves to torch."""

    def __init__(self):
        self.used = {"GPU-other": 9000, "GPU-ours": 100}
        self.millijoules = 5000
        self.failing = {}

    def install(self, monkeypatch):
        def failable(name, function):
            def call(*arguments):
                if name in self.failing:
                    raise pynvml.NVMLError(self.failing[name])
                return function(*arguments)

            monkeypatch.setattr(pynvml, name, call)

        failable("nvmlInit", lambda: None)
        failable("nvmlDeviceGetCount", lambda: len(self.used))
        failable("nvmlDeviceGetHandleByIndex", lambda index: [*self.used][index])
        failable("nvmlDeviceGetUUID", lambda handle: handle)
        failable("nvmlDeviceGetName", lambda handle: "Fake")
        failable("nvmlDeviceGetHandleByUUID", self.handle)
        failable("nvmlDeviceGetMemoryInfo", self.memory)
        failable("nvmlDeviceGetUtilizationRates", lambda handle: SimpleNamespace(gpu=80))
        failable("nvmlDeviceGetTotalEnergyConsumption", lambda handle: self.millijoules)

    def handle(self, uuid):
        if uuid not in self.used:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return uuid

    def memory(self, handle, version=None):
        reserved = 0 if version == pynvml.nvmlMemory_v2 else 500
        return SimpleNamespace(used=(self.used[handle] + reserved) * MIB)


class FakeCuda:
    peak = 7000 * MIB  # left by earlier work

    def synchronize(self):
        pass

    def current_device(self):
        return 0

    def reset_peak_memory_stats(self):
        self.peak = 0

    def max_memory_allocated(self):
        return self.peak

    def get_device_properties(self, index):
        return SimpleNamespace(uuid="ours", name="Fake")


@pytest.fixture
def nvml(monkeypatch):
    fake = FakeNvml()
    fake.install(monkeypatch)
    return fake


def measure(nvml, millijoules=3000, midway=()):
    cuda = FakeCuda()
    with Meter(cuda) as meter:
        cuda.peak += 300 * MIB
        nvml.used = {uuid: used + 400 for uuid, used in nvml.used.items()}
        nvml.millijoules += millijoules
        nvml.failing |= dict(midway)
        return meter.read(10)


def test_figures_are_those_of_this_work_on_this_gpu(nvml):
    assert measure(nvml).gpu.model_dump() == {
        "allocator_peak_mib": 300,
        "nvml_peak_mib": 500,
        "utilisation_percent": 80,
        "energy_joules": 3,
        "missing": {},
    }


@pytest.mark.parametrize(
    "code", [pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED]
)
def test_without_nvml_the_allocator_is_still_read(nvml, code):
    nvml.failing["nvmlInit"] = code
    gpu = measure(nvml).gpu
    assert (gpu.allocator_peak_mib, gpu.nvml_peak_mib, gpu.energy_joules) == (300, None, None)
    assert str(pynvml.NVMLError(code)) in gpu.missing["nvml_peak_mib"]


def test_a_mig_slice_has_memory_alone(nvml):
    nvml.used = {"MIG-ours": 100}
    for name in ("nvmlDeviceGetUtilizationRates", "nvmlDeviceGetTotalEnergyConsumption"):
        nvml.failing[name] = pynvml.NVML_ERROR_NOT_SUPPORTED
    gpu = measure(nvml).gpu
    assert (gpu.nvml_peak_mib, gpu.utilisation_percent, gpu.energy_joules) == (500, None, None)
    assert gpu.missing["energy_joules"] == "NVML: Not Supported"


def test_a_counter_that_stands_still_or_a_lost_gpu_is_missing_and_not_zero(nvml):
    gpu = measure(nvml, 0, {"nvmlDeviceGetMemoryInfo": pynvml.NVML_ERROR_GPU_IS_LOST}).gpu
    assert (gpu.energy_joules, gpu.nvml_peak_mib) == (None, None)
    assert "too brief" in gpu.missing["energy_joules"]
    assert "lost" in gpu.missing["nvml_peak_mib"]


def test_on_a_cpu_each_gpu_figure_has_its_reason():
    with Meter() as meter:
        cost = meter.read(10)
    assert cost.documents_per_second == pytest.approx(10 / cost.seconds)
    assert cost.peak_rss_mib > 10
    assert len(cost.gpu.missing) == 4


def test_costs_add_up_and_peaks_do_not(nvml):
    first, second = measure(nvml), measure(nvml)
    total = total_cost([first, second])
    assert (total.documents, total.gpu.energy_joules, total.gpu.nvml_peak_mib) == (20, 6, 900)
    assert total_cost([first, measure(nvml, 0)]).gpu.energy_joules is None
