"""What makes stored work be done again, and what leaves it alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import harness as api
from harness.baselines.bertsumext import BertSumExt, BertSumExtSettings
from harness.run.options import RunOptions
from harness.run.runner import make_plan
from harness.studies.study import Study
from harness.training.neural_system import NeuralSystem
from tests.support import results_in, sample_rows, write_rows


@pytest.fixture
def keys(tiny_encoder, tmp_path):
    """The key of a training, and the name of a study."""

    def keys(data=None, **settings):
        options = RunOptions(
            suite="plain",
            scale="demo",
            data=data,
            systems=["bertsumext"],
            settings={"encoder": str(tiny_encoder), "precision": "fp32"} | settings,
            out=tmp_path / "out",
        )
        study = Study(options, None, print)
        study.prepare()
        return make_plan(options).jobs[0].training.folder.name, study.name

    return keys


def test_how_the_work_is_carried_out_and_where_files_lie_change_no_key(
    keys, tiny_encoder, tmp_path
):
    for split in ("train", "validation", "test"):
        rows = [row | {"highlights": row["highlights"].splitlines()} for row in sample_rows(split)]
        write_rows(tmp_path / "saved-anew" / f"{split}.json", rows)
    moved = shutil.copytree(tiny_encoder, tmp_path / "moved")
    how = {"token_budget": 99, "checkpointing": True, "device": "cpu", "encoder": str(moved)}
    assert keys(str(tmp_path / "saved-anew"), **how) == keys()


def test_a_new_setting_changes_a_key_only_where_it_changes_the_result(keys, monkeypatch):
    class Later(BertSumExtSettings):
        formerly = {"gated": False}  # noqa: RUF012
        gated: bool = True
        extra: int = 0

    before = keys()
    monkeypatch.setattr(BertSumExt, "Settings", Later)
    assert keys(gated=False) == before
    assert len({*before, *keys(), *keys(gated=False, extra=1)}) == 6


@pytest.mark.parametrize("declarer", [BertSumExt, NeuralSystem])
def test_a_new_version_of_the_system_or_the_trainer_changes_the_keys(keys, monkeypatch, declarer):
    before = keys()
    monkeypatch.setattr(declarer, "version", 99, raising=False)
    assert not {*before} & {*keys()}


def test_edited_comments_retrain_nothing(unbroken, training, tmp_path):
    package = shutil.copytree(Path(api.__file__).parent, tmp_path / "release" / "harness")
    for name in ("core/errors.py", "data/text.py", "training/trainer.py", "models/layers.py"):
        with (package / name).open("a") as file:
            file.write("# A comment.\n")
    folder = shutil.copytree(unbroken, tmp_path / "run")
    command = [sys.executable, "-m", "harness", *map(str, training), "--out", folder]
    done = subprocess.run(
        command,
        cwd=package.parent,
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
    )
    assert "to train" not in done.stderr
    assert results_in(folder) == results_in(unbroken)


def test_a_variant_of_how_the_work_is_done_is_measured_apart(tiny_encoder, tmp_path):
    suite = tmp_path / "a.toml"
    suite.write_text(
        'systems = ["bertsumext"]\n'
        'variants = [{ system = "bertsumext", name = "x", set = { checkpointing = true } }]'
    )
    options = RunOptions(suite=str(suite), scale="demo", settings={"encoder": str(tiny_encoder)})
    assert len({job.training.folder for job in make_plan(options).jobs}) == 2
