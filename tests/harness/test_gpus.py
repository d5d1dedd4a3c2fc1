"""Which GPUs are used, with stand-ins for NVML and for torch's view of the devices."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pynvml
import pytest
import torch

from harness.core.errors import InputError
from harness.measure import gpus
from harness.measure.machine import hardware_name
from harness.models.encoder import EncoderConfig, LibraryEncoder, pack
from harness.run.options import RunOptions
from harness.run.pool import workers_for
from harness.run.scales import scale_of
from harness.suites.attention_steps import LIBRARY_BYTES, sorted_batches, tokens_a_step
from harness.training.hardware import Hardware
from harness.training.settings import HardwareSettings
from tests.harness.test_measure import FakeNvml
from tests.models.encoder.samples import Encoder, saved_bytes


@pytest.fixture
def machine(monkeypatch):
    def install(*capabilities, torch_version="2.13.0", driver=True):
        def is_available():
            if not driver:
                warnings.warn(
                    "The NVIDIA driver on your system is too old. Please...", stacklevel=1
                )
            return driver

        def properties(index):
            major, minor = divmod(capabilities[index], 10)
            return SimpleNamespace(major=major, minor=minor, name=f"Card{major}", uuid=f"u{index}")

        nvml = FakeNvml()
        nvml.install(monkeypatch)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(gpus, "version", lambda name: torch_version)
        for name, function in {
            "is_available": is_available,
            "device_count": lambda: len(capabilities),
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90a", "compute_120"],
            "get_device_properties": properties,
            "get_device_capability": lambda index: divmod(capabilities[index], 10),
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)
        gpus.listed_gpus.cache_clear()

    yield install
    gpus.listed_gpus.cache_clear()


def given_to_workers():
    return [worker._environment.get("CUDA_VISIBLE_DEVICES") for worker in workers_for(None)]


def test_each_usable_gpu_gets_a_worker(machine, monkeypatch):
    machine(61, 86, 100, 130)
    assert given_to_workers() == ["1", "3"]
    assert Hardware.choose(HardwareSettings()).place == torch.device("cuda", 1)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7,GPU-b,2,0")
    assert given_to_workers() == ["GPU-b", "0"]
    machine(86)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (given_to_workers(), gpus.gpu_warnings()) == ([None], [])


@pytest.mark.parametrize(
    ("capability", "options", "message"),
    [
        (61, {}, "no code for sm_61. Install"),
        (86, {"driver": False}, "too old. Update the NVIDIA driver"),
        (86, {"torch_version": "2.13.0+cpu"}, "for CPUs alone. Install"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_and_not_counted(
    machine, capability, options, message
):
    machine(capability, **options)
    said = []
    assert scale_of(RunOptions(), said.append) == "small"
    assert message in said[0]
    assert "Card" not in hardware_name() and "Fake" not in hardware_name()


def test_a_training_does_not_start_on_a_missing_architecture(machine):
    machine(61)
    assert Hardware.choose(HardwareSettings()).device == "cpu"
    with pytest.raises(InputError, match="sm_61"):
        Hardware.choose(HardwareSettings(device="cuda"))


def test_a_gpu_without_permission_hides_no_other(machine, monkeypatch):
    def handle(index):
        if not index:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
        return "GPU-ours"

    machine(86)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", handle)
    assert given_to_workers() == ["0"]


def test_a_ranks_batches_go_to_its_own_gpu_from_any_thread(machine, monkeypatch):
    machine(86, 86)
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    sent = SimpleNamespace(to=lambda device, non_blocking: device)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: sent)
    with ThreadPoolExecutor() as threads:
        moved = threads.submit(Hardware.choose(HardwareSettings()).move, [torch.ones(1)])
    assert moved.result() == [torch.device("cuda", 1)]


def test_table_6_fits_the_library_into_each_card():
    """Its saved activations are counted on two layers, and their difference is one layer's."""
    tokens, marks = np.zeros(1024, int), np.arange(0, 1024, 26)

    def saved(layers):
        config = EncoderConfig(layers=layers, vocabulary=10)
        return saved_bytes(LibraryEncoder(Encoder(config)), pack([tokens], [marks], config))

    in_fp32 = (saved(2) - saved(1)) / 1024
    assert 1.1 < 2 * LIBRARY_BYTES * 768 / in_fp32 < 2
    for gigabytes, precision, expected in [
        (16, "fp32", 4096),
        (16, "bf16", 8192),
        (80, "bf16", 32768),
    ]:
        step = tokens_a_step(EncoderConfig(), precision, gigabytes * 10**9)
        assert step == expected
        assert step * 12 * in_fp32 / (1 + (precision == "bf16")) + 16 * 150e6 < gigabytes * 1e9


@pytest.mark.parametrize("seed", range(5))
def test_table_6s_batches_are_of_like_length_and_fit_when_padded(seed):
    tokens = np.random.default_rng(seed).lognormal(6.6, 0.5, 1000).clip(max=4096).astype(int)
    for rows in sorted_batches(tokens, 512, 8192, 10):
        assert len(rows) * -(-tokens[rows].max() // 512) * 512 <= 8192
        assert tokens[rows].min() > 0.85 * tokens[rows].max()
