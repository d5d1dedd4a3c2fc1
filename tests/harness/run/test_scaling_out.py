"""Ray and torchrun, for real, on loopback."""

import os
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.harness.run.test_nothing_lost import CELL, assert_same, start, wait_for
from tests.support import harness, predictions_in, results_in


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize("batch", [3, 1], ids=["uneven", "an idle rank"])
def test_two_ranks_match_one_process(training, tmp_path, batch):
    # Each rank would draw its own dropout. The budget gives them unequal numbers of passes.
    settings = [
        f"batch={batch}",
        "dropout=0",
        "token_budget=300",
        "steps=6",
        "frozen_steps=2",
        "validate_every=3",
        "precision=fp32",
    ]
    arguments = [*map(str, training), *(word for each in settings for word in ("--set", each))]
    harness(*arguments, "--out", tmp_path / "one")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, "-m", "harness", *arguments, "--out", tmp_path / "two"],
        check=True,
        timeout=200,
        env=environment,
    )
    one, two = (
        results_in(tmp_path / name)[CELL]["training"]["validations"] for name in ("one", "two")
    )
    assert [validation.pop("phase") for validation in one + two] == ["frozen", "main", "main"] * 2
    assert two == [pytest.approx(validation, rel=1e-5) for validation in one]
    assert predictions_in(tmp_path / "one", CELL[0]) == predictions_in(tmp_path / "two", CELL[0])


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on 127.0.0.1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    from ray.cluster_utils import Cluster

    # Ray's API server asks cloud metadata addresses where it runs, even with statistics off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    nodes = Cluster()
    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    nodes.add_node(**node, include_dashboard=False)
    nodes.add_node(**node)
    yield nodes
    nodes.shutdown()


def test_a_ray_cluster_matches_a_local_run_and_survives_losing_a_node(
    training, unbroken, cluster, tmp_path
):
    process = start([*training, "--seeds", "2", "--ray", cluster.address], tmp_path)
    [node] = cluster.worker_nodes
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    while not any(
        "harness.run.host" in child.cmdline() for child in raylet.children(recursive=True)
    ):
        assert process.poll() is None
        time.sleep(0.05)
    wait_for(tmp_path, "cells/trainings/*/snapshots/*/seal.json", process)
    cluster.remove_node(node, allow_graceful=False)
    assert process.wait(200) == 0
    harness(*training, "--out", tmp_path)  # seed 0 alone, reusing what the cluster made
    assert len(list(tmp_path.glob("cells/trainings/*"))) == 2
    assert_same(tmp_path, unbroken)


def test_an_absent_cluster_is_a_quick_error():
    error = harness("run", "--scale", "demo", "--ray", f"127.0.0.1:{free_port()}", status=2).stderr
    assert "ray start --head" in error
