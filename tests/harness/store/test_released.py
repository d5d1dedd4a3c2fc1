"""What each released format stored still opens, whole."""

import csv
import io
import json
import shutil

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend
from pydantic import Field

import harness as api
from harness.baselines.hssas import HSSAS, HSSASSettings
from harness.store.migrations import FORMAT
from harness.studies.record import read_study
from tests.pins import FIXTURES, unpacked
from tests.support import invoke, predictions_in, read_rows, results_in


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def stored(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory.mktemp("released"))


def figures(text):
    rows = [*csv.DictReader(io.StringIO(text))]
    # A system that had not run had a row of published figures alone.
    absent = {(row["table"], row["row"]) for row in rows if row["text"] == "not run"}
    return {
        (row["table"], row["group"], row["row"], row["column"]): [
            float(row[name] or "nan") for name in ("value", "low", "high")
        ]
        for row in rows
        if row["value"] and (row["table"], row["row"]) not in absent
    }


def checkpoints_in(run):
    rows = {system: row for (system, _), row in results_in(run).items() if "+" not in system}
    return {
        s: run / row["training"]["folder"] / "checkpoint"
        for s, row in rows.items()
        if row["training"]
    }


def test_each_format_has_a_fixture():
    assert len([*FIXTURES.glob("format-*.tar.xz")]) == FORMAT


@pytest.mark.parametrize("name", ["run", "ablation", "study"])
def test_a_report_gives_every_figure_that_it_gave(stored, name):
    record = next(path for path in (stored / name).glob("*.json") if path.name[0] != ".")
    before = record.read_bytes()
    then = figures((stored / "printed" / f"{name}.csv").read_text())
    now = figures(invoke("report", stored / name, "--format", "csv"))
    assert len(then) > 30
    assert {key: now[key] for key in then} == {
        key: pytest.approx(values, nan_ok=True) for key, values in then.items()
    }
    assert record.read_bytes() == before
    assert not [*(stored / name).glob("report-2.*")]  # its own old report is known as such


def test_compare_and_rescoring(stored):
    then = json.loads((stored / "printed" / "compare.json").read_text())
    now = json.loads(invoke("compare", stored / "run", "long-trans-extr", "bertsumext", "--json"))
    assert now["rougeL"].pop("interval") == pytest.approx(then["rougeL"].pop("interval"))
    assert now["rougeL"] == pytest.approx(then["rougeL"])
    for new, old in zip(now["most_different"], then["most_different"], strict=True):
        assert [new[key] for key in ("id", "reference")] == [
            old[key] for key in ("id", "reference")
        ]
    assert "rouge:perl" in invoke("report", stored / "run", "--rouge", "perl", "--format", "csv")


def test_every_checkpoint_repeats_its_predictions(stored):
    articles = [row["article"] for row in read_rows(stored / "corpus" / "test.jsonl")]
    checkpoints = checkpoints_in(stored / "run")
    assert len(checkpoints) >= 12
    for system, checkpoint in checkpoints.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("harness.training.hardware._has_bf16", lambda *_: False)  # as it ran
            found = [api.summarize(each, checkpoint=checkpoint).indices for each in articles]
        assert found == [row["indices"] for row in predictions_in(stored / "run", system)], system


def test_a_later_setting_takes_the_value_that_changes_nothing(stored, monkeypatch, tmp_path):
    from harness.run.options import RunOptions
    from harness.run.specs import specs_of
    from harness.run.suite import Suite

    class Later(HSSASSettings):
        formerly = {"gated": False}  # noqa: RUF012
        gated: bool = True
        extra: int = Field(0)

    monkeypatch.setattr(HSSAS, "Settings", Later)
    monkeypatch.setattr(HSSAS, "scales", {"small": {"gated": True, "extra": 5}})
    options = RunOptions(systems=["hssas"], checkpoints=[checkpoints_in(stored / "run")["hssas"]])
    (spec,) = specs_of(Suite(), options, "small", 3)
    assert (spec.settings["gated"], spec.settings["extra"]) == (False, 0)


def test_a_study_keeps_its_trials(stored):
    study = read_study(stored / "study")
    journal = JournalFileBackend(str(stored / "study" / "journal.log"))
    trials = optuna.load_study(
        study_name=study.name, storage=optuna.storages.JournalStorage(journal)
    ).trials
    assert [trial.user_attrs["settings"] for trial in trials] == [t.settings for t in study.trials]
    assert len(trials) == 5
    assert study.test().corpora[-1].documents == 8


def test_a_run_into_an_old_folder_keeps_its_rows(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)
    run = shutil.copytree(stored / "run", tmp_path / "run")
    before = {key: row["cell"] for key, row in results_in(run).items() if key[0] != "random"}
    invoke("run", "--scale", "demo", "--data", "corpus", "--systems", "random", "--out", run)
    assert before.items() <= {key: row["cell"] for key, row in results_in(run).items()}.items()
    assert api.load_results(run).attention == api.load_results(stored / "run").attention
    assert not [*run.glob("report-2.*")]
