"""Studies of Long-Trans-Extr on a tiny encoder."""

import json
import shlex
import subprocess

import psutil
import pytest

from harness.core.processes import core_count, threads_each
from harness.reports.model import Command, Plot, Table
from harness.reports.render import save
from harness.run.options import RunOptions
from harness.studies.record import pareto_front, read_study, winner
from harness.studies.report import study_report
from harness.studies.search import run_study
from tests.studies.support import wait_until
from tests.support import COMMAND, harness, results_in, write_planted


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_planted(tmp_path_factory.mktemp("planted"), sizes=(32, 32, 8))


@pytest.fixture(scope="module")
def killed(data, tiny_encoder, tmp_path_factory):
    """The folder of a default study that was killed in its first training, and resumed."""
    out = tmp_path_factory.mktemp("study")
    arguments = ["study", "--trials", "12", "--scale", "demo", "--data", data, "--out", out]
    arguments += ["--set", f"encoder={tiny_encoder}", "--set", "ffn=32", "--set", "batch=2"]
    process = subprocess.Popen([*COMMAND, *arguments])
    try:
        wait_until(lambda: any(out.glob("*/run/cells/trainings/*/snapshots/*/seal.json")))
    finally:
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            each.kill()
        process.wait()
    assert any(out.glob("*/shared/*/*/vectors.safetensors"))
    harness(*arguments)
    return out


def test_a_killed_study_ends_with_its_total_of_distinct_trials(killed):
    trials = read_study(killed).trials
    assert [trial.number for trial in trials] == list(range(12))
    assert len({tuple(trial.settings.values()) for trial in trials}) == 12
    assert {trial.state for trial in trials} == {"complete", "pruned"}
    assert trials[0].settings == {"frozen_rate": 1e-3, "rate": 3e-4, "depth": 2}
    assert [bool(trial.resumed_from_step) for trial in trials] == [True] + [False] * 11


def test_pruning_waits_for_the_end_of_the_frozen_phase(killed):
    # Validations are at steps 8, when the frozen phase ends, 16 and 24, the last.
    assert {trial.pruned_at for trial in read_study(killed).trials} == {None, 16}


def test_the_command_gives_the_winners_very_weights_with_nothing_shared(killed, tmp_path):
    study = read_study(killed)
    assert winner(study.trials).number > 0  # so it read the vectors that trial 0 stored
    command = list(study_report(study).blocks(Command))[-1].text
    assert command in (killed / "report.md").read_text()
    harness(*shlex.split(command)[1:], "--out", tmp_path)
    again = results_in(tmp_path)["long-trans-extr", "combined"]
    assert [again["rouge1"], again["rouge2"], again["rougeL"]] == study.test().corpora[0].scores
    assert not study.test().retrained
    (kept,), (rerun,) = (list(each.rglob("*.safetensors")) for each in (killed, tmp_path))
    assert kept.read_bytes() == rerun.read_bytes()


def test_report_renders_a_study_folder(killed):
    shown = harness("report", killed, env={"COLUMNS": "80"}).stdout
    for part in ("frozen_rate", "Importances", "History of the best", "on the test set"):
        assert part in shown
    wide = [line for line in shown.splitlines() if len(line) > 80]
    assert all(line.startswith(("harness run", "optuna-dashboard")) for line in wide)
    plots = {path.stem.removeprefix("report-") for path in killed.glob("*.png")}
    assert plots == {"history", "importances", "rate-by-depth"}


def test_the_command_repeats_a_workers_share_of_the_cores(killed, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    study = read_study(killed)
    winner(study.trials).threads = threads_each(core_count() + 1)
    command = list(study_report(study).blocks(Command))[-1].text
    assert command.startswith("OMP_NUM_THREADS=1 harness run ")


def test_timed_trials_share_nothing_and_survive_divergence(data, tiny_encoder, tmp_path):
    space = tmp_path / "space.toml"
    space.write_text(
        'grid = true\nobjectives = ["rouge", "time"]\n[space]\nrate = [1e30, 1e-2]\ndepth = [0, 1]'
    )
    settings = {"encoder": str(tiny_encoder), "ffn": 32, "steps": 12, "frozen_steps": 4}
    options = RunOptions(scale="demo", data=str(data), settings=settings, out=tmp_path / "out")
    shared = []
    study, out = run_study(
        options, 5, space=space, listener=lambda _: shared.extend(tmp_path.glob("out/*/shared"))
    )
    assert not shared
    assert [t.state for t in study.trials] == ["complete", "fail", "fail", "complete", "complete"]
    assert study.trials[1].reason.startswith("Diverged")
    (training,) = out.glob(f"*/run/cells/trainings/{study.trials[0].training}/training.json")
    assert study.trials[0].cost > json.loads(training.read_text())["cost"]["seconds"] > 0
    report = study_report(study)
    front = next(table for table in report.blocks(Table) if table.name == "pareto")
    assert [int(row.cells[0].text) for row in front.rows] == [
        trial.number for trial in pareto_front(study.trials)
    ]
    assert "pareto" in [plot.name for plot in report.blocks(Plot)]
    save(report, "markdown", out)
