import os

import pytest

from harness.core import tuning
from tests.baselines.trained import make_system


@pytest.mark.parametrize(
    ("given", "busy", "spins"),
    [
        ({}, False, "3000"),
        ({}, True, "1000"),
        ({"GOMP_SPINCOUNT": "7"}, True, "7"),
        ({"OMP_WAIT_POLICY": "ACTIVE"}, True, None),
    ],
)
def test_threads_spin_briefly_unless_the_user_says_otherwise(given, busy, spins, monkeypatch):
    monkeypatch.setattr(os, "environ", given | {"MALLOC_TRIM_THRESHOLD_": "1"})
    tuning.tune_process(busy)
    assert os.environ.get("GOMP_SPINCOUNT") == spins


@pytest.mark.parametrize(
    ("given", "installed", "preloaded"),
    [({}, "tc.so", "tc.so"), ({}, None, None), ({"LD_PRELOAD": ""}, "tc.so", None)],
)
def test_workers_get_tcmalloc_unless_the_user_says_otherwise(
    given, installed, preloaded, monkeypatch
):
    monkeypatch.setattr(os, "environ", given)
    monkeypatch.setattr("psutil.LINUX", True)
    monkeypatch.setattr(tuning, "find_library", lambda _: installed)
    assert tuning.allocator_environment().get("LD_PRELOAD") == preloaded


@pytest.mark.parametrize(
    ("cores", "ours", "percent", "busy"),
    [(2, 2, 52, False), (2, 2, 100, True), (64, 8, 50, False), (64, 64, 10, True)],
)
def test_others_are_busy_when_too_few_cores_are_idle(cores, ours, percent, busy, monkeypatch):
    monkeypatch.setattr("psutil.cpu_count", lambda: cores)
    monkeypatch.setattr("psutil.cpu_percent", lambda: percent)
    monkeypatch.setattr(tuning, "core_count", lambda: ours)
    assert tuning.others_are_busy(lambda: None) == busy


@pytest.mark.parametrize(
    ("name", "scale", "asked", "precision"),
    [
        ("long-trans-extr", "demo", "auto", "fp32"),
        ("long-trans-extr", "demo", "bf16", "bf16"),
        ("long-trans-extr", "small", "auto", "bf16"),
        ("hibert", "small", "auto", "fp32"),
        ("hibert", "paper", "auto", "bf16"),
    ],
)
def test_auto_is_fp32_for_small_work(name, scale, asked, precision, tiny_encoder, monkeypatch):
    monkeypatch.setattr("harness.training.hardware._has_bf16", lambda *_: True)
    settings = {"encoder": str(tiny_encoder), "precision": asked, "device": "cpu"}
    assert make_system(name, scale, settings).resolve(settings)["precision"] == precision
