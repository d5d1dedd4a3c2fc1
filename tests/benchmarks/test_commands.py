"""Whole commands, with short trainings. The figures are those that a run records.

The sides take turns, as a shared machine's speed drifts.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND, results_in

FIRST_RELEASE = "e4e2eac"
TURNS = 2


@pytest.fixture
def rates(real_data, tmp_path):
    """Documents a second in training and in scoring, from a new run."""

    def run(system, *settings, steps=200, scale="small", source=None):
        out = tmp_path / f"run{len([*tmp_path.glob('run*')])}"
        if scale == "small":
            settings += (f"steps={steps}", f"frozen_steps={steps * 3 // 20}", "validate_every=1000")
        options = ["--suite", "plain", "--scale", scale, "--systems", system, "--out", out]
        options += ["--data", real_data / "cnndm-sample", "--limit", "1000"] * (scale == "small")
        options += [word for each in settings for word in ("--set", each)]
        # Each side must make its own choices.
        tuned = ("GOMP_SPINCOUNT", "ONEDNN_PRIMITIVE_CACHE_CAPACITY")
        environment = {name: value for name, value in os.environ.items() if name not in tuned}
        if source:
            environment["PYTHONPATH"] = str(source)
        command = [*COMMAND, "run", *map(str, options)]
        subprocess.run(command, check=True, capture_output=True, env=environment, cwd=tmp_path)
        row = results_in(out)[system, "combined"]
        assert row["status"] == "done"
        return [cost["documents_per_second"] for cost in (row["training"]["cost"], row["cost"])]

    return run


def compare(benchmark, **sides):
    """Each side's best rates, and the first side's as a multiple of each other's."""
    turns = benchmark.pedantic(lambda: [[run() for run in sides.values()] for _ in range(TURNS)])
    for place, work in enumerate(("training", "scoring")):
        best = [max(turn[side][place] for turn in turns) for side in range(len(sides))]
        for name, rate in zip(sides, best, strict=True):
            benchmark.extra_info[f"{work}_{name}"] = f"{rate:.1f}/s,{best[0] / rate:.2f}x"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("released"), Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.mark.benchmark(group="against the first release")
def test_first_release(benchmark, rates, released):
    system = "long-trans-extr"
    compare(benchmark, now=lambda: rates(system), then=lambda: rates(system, source=released))


@pytest.mark.benchmark(group="beside a busy core")
def test_a_busy_core(benchmark, rates):
    def beside():
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return rates("long-trans-extr", steps=100)
            finally:
                busy.kill()

    compare(benchmark, alone=lambda: rates("long-trans-extr", steps=100), beside=beside)


@pytest.mark.benchmark(group="precision")
@pytest.mark.parametrize("scale", ["demo", "small"])
def test_precision(benchmark, rates, scale):
    def side(precision):
        return lambda: rates("long-trans-extr", f"precision={precision}", steps=100, scale=scale)

    compare(benchmark, **{each: side(each) for each in ("auto", "fp32", "bf16")})
