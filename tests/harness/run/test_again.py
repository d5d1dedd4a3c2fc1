"""`rerun`, `clean` and `export`."""

import json
import shutil
from pathlib import Path

import pytest

import harness as api
from harness.core.errors import InputError
from harness.core.registry import SUITES
from harness.data.sources import SAMPLE
from tests.pins import unpacked
from tests.support import harness, invoke, predictions_in, read_rows, results_in, write_rows

PLUGIN = """
import os, harness, helper
if marker := os.environ.get("PLUGIN_MARKER"):
    open(marker, "w").close()
class Last(harness.System):
    name = "last"
    def score(self, documents, picks):
        return [helper.places(count) for count in documents.sentence_counts]
"""


def words(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def colleagues(tmp_path_factory):
    """Made by two commands, in a project that is then gone."""
    project, folder = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("theirs") / "run"
    shutil.copytree(SAMPLE, project / "data")
    (project / "last.py").write_text(PLUGIN)
    (project / "helper.py").write_text("from numpy import arange as places")
    (project / "mine.toml").write_text('systems = ["lead-3"]')
    (project / "theirs.txt").write_text("The council met.\n" * 16)
    shared = ["run", "--suite", "mine.toml", "--scale", "demo", "--data", "data", "--out", folder]
    harness(*shared, "--plugin", "last.py", "--outputs", "theirs=theirs.txt", cwd=project)
    harness(*shared, "--systems", "random", "--seeds", "2", cwd=project)
    shutil.rmtree(project)
    return folder


def test_every_row_is_repeated_and_no_plugin_runs_unasked(colleagues, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    monkeypatch.setenv("PLUGIN_MARKER", str(marker))
    arguments = ["rerun", colleagues, "--data", SAMPLE, "--out", tmp_path / "again"]
    error = harness(*arguments, status=2, input="y\n").stderr
    assert not marker.exists() and not (tmp_path / "again").exists()
    shown = words(invoke(*arguments, "--plugin", error.split()[-1]))
    assert "15 of 15 results came out exactly as before" in shown
    assert "The data and environment are the same" in shown
    assert results_in(tmp_path / "again").keys() == results_in(colleagues).keys()
    assert marker.exists()


def test_it_says_what_differs_and_a_stored_command_chooses_no_cluster(tmp_path):
    folder, rows = tmp_path / "run", read_rows(SAMPLE / "test.jsonl")
    invoke("run", "--scale", "demo", "--systems", "lead-3", "--out", folder)
    run = json.loads((folder / "results.json").read_text())
    run["environment"]["torch"] = "0.1"
    for row in run["results"]:
        row["provenance"]["command"] += f" --ray 127.0.0.1:1 --out {tmp_path / 'chosen'}"
    (folder / "results.json").write_text(json.dumps(run))
    rows[0]["article"] = "Something else entirely. " + rows[0]["article"]
    shown = words(invoke("rerun", folder, "--data", write_rows(tmp_path / "test.jsonl", rows)))
    assert all(
        part in shown for part in ("torch was 0.1", "test documents differ", "1 of 3", "93.8")
    )
    assert (tmp_path / "run-rerun").exists() and not (tmp_path / "chosen").exists()
    with pytest.raises(InputError, match="the run itself"):
        invoke("rerun", folder, "--out", folder)
    with pytest.raises(InputError, match=r"given \(nothing\), not sentences"):
        invoke("rerun", folder, "--set", "sentences=2")


def test_clean_deletes_only_what_no_row_uses_and_only_when_told(unbroken, training, tmp_path):
    folder = Path(shutil.copytree(unbroken, tmp_path / "run"))
    assert "use everything" in invoke("clean", folder)
    [used] = folder.glob("cells/trainings/*")
    spare = Path(shutil.copytree(used, used.with_name("long-trans-extr-combined-seed0-old")))
    (folder / "cells" / "notes.txt").write_text("mine")
    (folder / "cells" / "trainings" / "link").symlink_to(tmp_path)
    listed = invoke("clean", folder).splitlines()
    assert len(listed) == 2 and spare.name in listed[0] and "B " in listed[0] and spare.exists()
    before = {path for path in folder.rglob("*") if not path.is_relative_to(spare)}
    invoke("clean", folder, "--yes")
    assert {*folder.rglob("*")} == before
    assert "to train" not in harness(*training, "--out", folder).stderr


def test_clean_keeps_rows_that_left_the_tables_and_drops_replaced_ones(tmp_path):
    shared = ["run", "--scale", "demo", "--systems", "lexrank", "--out", tmp_path]
    invoke(*shared, "--limit", "3")
    invoke(*shared)
    assert "use everything" in invoke("clean", tmp_path)
    invoke(*shared, "--set", "sentences=2")
    assert invoke("clean", tmp_path, "--yes").count("(summaries)") == 3
    assert all(invoke("report", copy) for copy in tmp_path.glob("cells/tables/*"))


def test_clean_keeps_further_seeds_while_their_row_stands(tmp_path):
    shared = ["run", "--scale", "demo", "--systems", "random", "--out", tmp_path]
    invoke(*shared, "--seeds", "2")
    invoke(*shared)
    assert "use everything" in invoke("clean", tmp_path)
    invoke(*shared, "--set", "sentences=2")
    assert invoke("clean", tmp_path).count("(summaries)") == 6


@pytest.mark.parametrize("format", [1, 2])
def test_clean_harms_no_released_folder(format, tmp_path):
    stored = unpacked(format, tmp_path)
    assert "use everything" in invoke("clean", stored / "run")
    for folder in (stored / "study", *stored.glob("study/*/run")):
        with pytest.raises(InputError, match="belongs to a study"):
            invoke("clean", folder, "--yes")


def test_predictions_hold_the_scores_that_chose_them(unbroken):
    for row in predictions_in(unbroken, "long-trans-extr", without=None):
        ranked = sorted(range(len(row["scores"])), key=lambda index: -row["scores"][index])
        assert sorted(ranked[:3]) == row["indices"]


def test_event_files_hold_the_curves(unbroken):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    training = results_in(unbroken)["long-trans-extr", "combined"]["training"]
    events = EventAccumulator(str(unbroken / training["folder"] / "tensorboard")).Reload()
    losses, validations = events.Scalars("loss"), training["validations"]
    assert [each.step for each in losses] == [*range(1, training["steps"] + 1)]
    assert (losses[0].value + losses[1].value) / 2 == pytest.approx(validations[0]["loss"], 1e-4)
    assert [(each.step, each.value) for each in events.Scalars("validation/rouge1")] == [
        (each["step"], pytest.approx(each["rouge1"])) for each in validations
    ]


def test_an_export_has_a_runs_sentences_and_labels_and_reads_back(tmp_path):
    invoke("export", "--data", SAMPLE, "--out", tmp_path / "data")
    invoke("run", "--scale", "demo", "--systems", "oracle", "--out", tmp_path / "run")
    rows, chosen = (
        read_rows(tmp_path / "data/test.jsonl"),
        predictions_in(tmp_path / "run", "oracle"),
    )
    assert [(r["id"], r["oracle"]) for r in rows] == [(r["id"], r["indices"]) for r in chosen]
    assert rows[0]["sentences"] == api.split_sentences(
        read_rows(SAMPLE / "test.jsonl")[0]["article"]
    )
    first, second = (api.load_documents(data, "train") for data in (SAMPLE, tmp_path / "data"))
    assert (first.digest, first.oracle) == (second.digest, second.oracle)
    assert {*map(len, api.load_documents(SAMPLE, sentences=1).oracle)} == {1}
    with pytest.raises(InputError, match="exists already"):
        invoke("export", "--data", tmp_path / "data", "--out", tmp_path / "data")


def test_the_version_completion_and_suites():
    assert invoke("--version").startswith("harness 0.")
    assert all(suite in "".join(invoke("run", "--help").split()) for suite in SUITES)
    asking = {"_HARNESS_COMPLETE": "complete_bash", "COMP_WORDS": "harness re", "COMP_CWORD": "1"}
    assert harness(env=asking).stdout.split() == ["report", "rerun"]
