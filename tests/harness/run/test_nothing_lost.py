"""Runs that are killed, stopped, damaged or out of disk end as an unbroken one does."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from tests.support import COMMAND, ONE_THREAD, harness, predictions_in, results_in

KILL_POINTS = int(os.environ.get("HARNESS_KILL_POINTS", 1))
CELL = ("long-trans-extr", "combined")


def start(arguments, folder):
    command = [*COMMAND, *map(str, arguments), "--out", folder]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD)


def wait_for(folder, pattern, process):
    while not any(folder.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.002)


def checkpoint_in(folder):
    return folder / results_in(folder)[CELL]["training"]["folder"] / "checkpoint"


def assert_same(folder, unbroken):
    assert predictions_in(folder, CELL[0]) == predictions_in(unbroken, CELL[0])
    first, second = (checkpoint_in(each) / "model.safetensors" for each in (folder, unbroken))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("seed", range(KILL_POINTS))
def test_a_killed_run_resumes_to_the_same_result(training, unbroken, tmp_path, seed):
    process = start(training, tmp_path)
    wait_for(tmp_path, "cells/trainings/*", process)
    # Anywhere from the training's start to about when the cells are written.
    time.sleep(
        random.Random(seed).uniform(0, 1.5)
        * results_in(unbroken)[CELL]["training"]["cost"]["seconds"]
    )
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    harness(*training, "--out", tmp_path)
    print("resumed from step", results_in(tmp_path)[CELL]["resumed_from_step"])
    assert_same(tmp_path, unbroken)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(training, unbroken, tmp_path, stop):
    process = start(training, tmp_path)
    wait_for(tmp_path, "cells/trainings/*/snapshots/*/seal.json", process)
    process.send_signal(stop)
    assert process.wait(30) == 130
    harness(*training, "--out", tmp_path)
    assert results_in(tmp_path)[CELL]["resumed_from_step"] > 0
    assert_same(tmp_path, unbroken)


def test_damaged_files_are_never_trusted(training, unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    for pattern in ("**/model.safetensors", "**/scores.npy", "**/documents.*"):
        for file in folder.glob(pattern):
            file.write_bytes(file.read_bytes()[:-8] + bytes(8))
    assert "damaged" in harness("report", folder, status=2).stderr
    assert (
        "damaged"
        in harness(
            "summarize", "-", "--checkpoint", checkpoint_in(folder), input="A.", status=2
        ).stderr
    )
    harness(*training, "--out", folder)
    assert_same(folder, unbroken)


def test_a_write_that_fails_harms_no_finished_work(training, unbroken, tmp_path):
    def no_room_for_weights():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    folder = shutil.copytree(unbroken, tmp_path / "run")
    harness(*training, "--out", folder, "--seeds", "2", status=1, preexec_fn=no_room_for_weights)
    assert "Cannot write" in results_in(folder)[CELL]["reason"]
    harness(*training, "--out", folder)
    assert results_in(folder) == results_in(unbroken)
