"""A table never mixes protocols unseen, and a folder never loses a file or a row."""

import json
import shutil

import pytest

import harness as api
from harness.data.sources import SAMPLE
from harness.reports.build import build_report
from tests.reports.runs import cells_of, table_of
from tests.support import invoke, results_in, sample_rows, write_rows


@pytest.fixture
def run(tmp_path):
    """Runs into one folder, and gives each row's cells in the main table."""

    def run(systems, *options, suite="plain"):
        own = ["--suite", suite, "--systems", systems, "--out", tmp_path / "out"]
        invoke("run", "--scale", "demo", *own, *options)
        run.report = build_report(tmp_path / "out")
        run.notices = " ".join(api.load_results(tmp_path / "out").notices)
        return cells_of(run.report, "baselines", "CNN/DailyMail")

    return run


def best(rows):
    return [name for name, row in rows.items() if row["R-1"].style == "strong"]


def test_a_row_under_other_settings_is_marked_and_does_not_win(run):
    first = run("lead-3", "--set", "sentences=2")["lead-3"]
    rows = run("random")
    assert rows["lead-3"]["R-1"].value == first["R-1"].value > rows["random"]["R-1"].value
    assert (rows["lead-3"]["System"].marks, rows["lead-3"]["Differs in"].text) == (
        "†",
        "sentences=2",
    )
    assert best(rows) == ["random"]
    commands = [row.group for row in table_of(run.report, "provenance").rows]
    assert sorted("sentences=2" in command for command in commands) == [False, True]
    rows = run("random", "--set", "sentences=2")
    assert (best(rows), "Differs in" in rows["random"]) == (["lead-3"], False)
    assert "earlier row of random (sentences=3) is replaced" in run.notices


def test_settings_of_one_system_are_shown_in_one_command_too(run):
    rows = run("lead-3,lead,oracle", "--set", "lead.sentences=2")
    assert [rows[name]["Differs in"].text for name in rows] == ["", "sentences=2", ""]
    assert (rows["oracle"]["System"].marks, "oracle" in best(rows)) == ("‡", False)


def test_a_plugin_that_sees_references_does_not_compete(run, tmp_path):
    (tmp_path / "cheat.py").write_text(
        "from harness.baselines.oracle import Oracle\nclass Cheat(Oracle):\n    name = 'cheat'"
    )
    rows = run("lead-3,cheat", "--plugin", tmp_path / "cheat.py")
    assert (best(rows), rows["cheat"]["System"].marks) == (["lead-3"], "‡")
    assert results_in(tmp_path / "out")["cheat", "cnn"]["description"]["fidelity"] == "unstated"


def test_a_variant_is_held_against_its_own_baseline_only(run, tmp_path):
    suite = tmp_path / "a.toml"
    suite.write_text('variants = [{ system = "lead-3", name = "x", set = { order = "score" } }]')
    run("lead-3", "--set", "sentences=1", suite=suite)
    assert cells_of(run.report, "ablations-combined")["x"]["Difference R-1"].value == 0
    suite.write_text("")
    run("lead-3", suite=suite)
    row = cells_of(run.report, "ablations-combined")["x"]
    assert (row["Difference R-1"].text, row["Differs in"].text) == ("n/a", "sentences=1")


def test_other_weights_and_training_files_are_marked(run, tmp_path, tiny_encoder):
    data, encoder = (shutil.copytree(each, tmp_path / each.name) for each in (SAMPLE, tiny_encoder))
    options = ["--data", data, "--set", f"encoder={encoder}", "--set", "steps=2"]
    run("lead-3,lexrank,hssas", *options)
    write_rows(data / "train.jsonl", sample_rows("train")[1:])
    weights = encoder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    rows = run("hsg", *options)
    assert {name: row["Differs in"].text for name, row in rows.items()} == {
        "lexrank": "other training or validation files",
        "lead-3": "",
        "hssas": "other encoder weights, other training or validation files",
        "hsg": "",
    }


def test_what_leaves_is_announced_and_comes_back(run, tmp_path):
    whole = run("lead-3,random", "--seeds", "2")
    assert [*run("klsum", "--limit", "2")] == ["klsum"]
    assert "(lead-3, random) are for another test set" in run.notices
    assert "random" in invoke("report", run.notices.rpartition("harness report ")[2])
    assert run("lead-3")["random"] == whole["random"]
    assert "(klsum)" in run.notices
    run("random")
    assert "further seeds of random leave the tables. --seeds 2" in run.notices


def test_other_sources_are_subsets_with_tables_of_their_own(tmp_path):
    names = ["BBC", "bbc ", "a/../b", "", "combined", "cnn"]
    rows = [row | {"source": name} for row, name in zip(sample_rows(), names * 2, strict=False)]
    data = write_rows(tmp_path / "test.jsonl", rows)
    run = api.run_suite(scale="paper", data=data, systems=["lead-3"], out=tmp_path / "out")
    assert {result.corpus: result.documents for result in run.results} == {
        **{"a/../b": 2, "bbc": 4, "cnn": 2, "combined (source)": 2, "combined": 12}
    }
    report = build_report(tmp_path / "out")
    assert cells_of(report, "subset-2")["lead-3"]["R-1"].value == pytest.approx(
        run.results[1].rouge1
    )
    assert "Published" not in (tmp_path / "out" / "report.md").read_text()
    assert (
        json.loads(
            invoke("compare", tmp_path / "out", "lead-3", "lead-3", "--corpus", "bbc", "--json")
        )["documents"]
        == 4
    )


def test_addresses_in_a_source_column_make_no_subsets(tmp_path):
    rows = [{"source": f"site-{n}", "text": "One thing.", "summary": "One."} for n in range(51)]
    data = write_rows(tmp_path / "test.jsonl", rows)
    run = api.run_suite("plain", scale="demo", data=data, systems=["lead-3"], out=tmp_path / "out")
    assert [result.corpus for result in run.results] == ["combined"]


def test_a_users_files_stay_and_ours_follow_a_rerun(tmp_path):
    mine = {tmp_path / name: name for name in ("report-cost.png", "report.csv")}
    for path, text in mine.items():
        path.write_text(text)
    arguments = ["run", "--scale", "demo", "--out", tmp_path, "--systems"]
    invoke(*arguments, "lead-3")
    invoke("report", tmp_path, "--format", "csv")
    invoke("report", tmp_path, "--format", "csv", "--rouge", "perl")
    invoke(*arguments, "random")
    assert {path: path.read_text() for path in mine} == mine
    assert "(report-cost-2.png)" in (tmp_path / "report.md").read_text()
    for name in ("report-2.csv", "rescored-perl/report.csv"):
        assert ",random,Measured R-1," in (tmp_path / name).read_text()


@pytest.mark.parametrize("with_copies", [True, False])
def test_a_damaged_record_is_rebuilt(run, tmp_path, with_copies):
    rows, out = run("lead-3,random"), tmp_path / "out"
    (out / "results.json").write_text('{"format": 2, "environ')
    if with_copies:
        assert "random" in invoke("report", out)
    else:
        shutil.rmtree(out / "cells" / "tables")
        with pytest.raises(api.InputError, match=r"damaged\. Repeat the run"):
            invoke("report", out)
    assert run("lead-3") == rows
