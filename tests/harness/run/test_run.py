import json
import shutil
import subprocess
import sys

import pytest
from rouge_score.rouge_scorer import RougeScorer

from harness.store.folder import RunFolder
from tests.support import harness, invoke, predictions_in, results_in, sample_rows, write_rows

DEMO = ["run", "--scale", "demo"]
PLUGIN = """
import os
from pathlib import Path

import harness

class Longest(harness.System):
    name = "longest"

    def score(self, documents, picks):
        assert "references" not in documents.table.column_names
        {}
        return [[len(sentence) for sentence in article] for article in documents.sentences]
"""


@pytest.fixture(scope="module")
def tables(tiny_encoder, tmp_path_factory):
    """The bundled suite, run beside a user's own modules of this project's names."""
    folder = tmp_path_factory.mktemp("work")
    (folder / "baselines").mkdir()
    for name in ("models.py", "reports.py", "baselines/__init__.py"):
        (folder / name).write_text("raise SystemExit('the wrong module')")
    systems = "lead-3,random,oracle,lexrank,sumbasic,klsum,bertsumext,long-trans-extr"
    settings = ["--set", f"encoder={tiny_encoder}", "--set", "max_tokens=512", "--set", "steps=6"]
    done = harness(*DEMO, "--systems", systems, *settings, cwd=folder)
    return folder / "runs" / "paper-tables-demo", done


def test_every_cell_is_measured_and_reported(tables):
    folder, done = tables
    results = results_in(folder)
    assert len(results) == 9 * 3
    assert {row["status"] for row in results.values()} == {"done"}
    assert (
        done.stderr.index("Plan:")
        < done.stderr.index("lead-3 on")
        < done.stderr.index("bertsumext on")
    )
    assert done.stdout.count("\n") <= 60
    assert "scores highest" in done.stdout.splitlines()[2]
    for text in (invoke("report", folder, "--full"), (folder / "report.md").read_text()):
        assert all(title in text for title in [*(f"Table {n}" for n in range(1, 7)), "Figure 4"])
        assert f"{results['long-trans-extr', 'cnn']['rouge1']:.2f}" in text
        assert "Not run: " in text
    assert (
        results["long-trans-extr", "cnn"]["description"]["sentence_encoder"]
        == "BERT 2x32, extended"
    )
    costs = RunFolder(folder).read().attention.costs
    assert {cost.mode for cost in costs if cost.hours_per_epoch} == {
        *("global+local", "all-global", "dense", "library")
    }
    assert {cost.tokens for cost in costs if cost.length} == {4096}


def test_stored_scores_are_those_of_rouge_score(tables):
    scorer = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True)
    references = {row["id"]: row["highlights"] for row in sample_rows()}
    for system in ("lead-3", "long-trans-extr"):
        rows = predictions_in(tables[0], system)
        assert [row["id"] for row in rows] == list(references)
        for row in rows:
            scores = scorer.score(references[row["id"]], "\n".join(row["sentences"])).values()
            assert [row["rouge1"], row["rouge2"], row["rougeL"]] == pytest.approx(
                [100 * score.fmeasure for score in scores]
            )
        parts = [
            row
            for corpus in ("cnn", "dailymail")
            for row in predictions_in(tables[0], system, corpus)
        ]
        assert {row["id"]: row for row in parts} == {row["id"]: row for row in rows}


def test_blocking_shares_the_training_and_untrained_cells_carry_no_torch(tables):
    results = results_in(tables[0])
    plain, blocked = (results[f"long-trans-extr{v}", "combined"] for v in ("", "+blocking"))
    assert plain["training"] == blocked["training"]
    assert plain["truncated"] == 4
    assert results["lead-3", "cnn"]["cost"]["peak_rss_mib"] < plain["cost"]["peak_rss_mib"] - 50


def test_another_profile_rescores_without_touching_the_run(tables):
    before = (tables[0] / "results.json").read_bytes()
    shown = harness("report", tables[0], "--rouge", "perl", "--full").stdout
    assert (tables[0] / "results.json").read_bytes() == before
    rescored = results_in(tables[0] / "rescored-perl")["lead-3", "cnn"]
    assert "rouge:perl" in rescored["signature"]
    assert rescored["rouge1"] != results_in(tables[0])["lead-3", "cnn"]["rouge1"]
    assert f"{rescored['rouge1']:.2f}" in shown


def test_finished_work_is_reused_and_changed_work_is_kept_apart(unbroken, training, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "moved")
    (folder / "notes.txt").write_text("mine")
    harness(*training, "--out", folder)
    assert results_in(folder) == results_in(unbroken)
    harness(
        *training, "--out", folder, "--set", "sentences=2", "--systems", "long-trans-extr,lead-3"
    )
    old, new = (results_in(each)["long-trans-extr", "cnn"] for each in (unbroken, folder))
    assert (new["training"], new["summary_sentences"]) == (old["training"], 2)
    harness(*training, "--out", folder, "--set", "depth=1")
    assert (
        results_in(folder)["long-trans-extr", "cnn"]["training"]["folder"]
        != old["training"]["folder"]
    )
    assert ("lead-3", "cnn") in results_in(folder)
    assert all(
        (folder / kept).exists() for kept in (old["cell"], old["training"]["folder"], "notes.txt")
    )


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("raise KeyError('[red]x')", "KeyError: '[red]x'"), ("os.kill(os.getpid(), 9)", "killed")],
)
def test_a_failed_cell_spares_the_others_and_alone_is_retried(tmp_path, fault, reason):
    (tmp_path / "mine.py").write_text(PLUGIN.format(f"if Path('broken').exists(): {fault}"))
    (tmp_path / "broken").touch()
    arguments = [*DEMO, "--plugin", "mine.py", "--systems", "longest,lead-3", "--out", "."]
    harness(*arguments, status=1, cwd=tmp_path)
    first = results_in(tmp_path)
    assert first["longest", "cnn"]["status"] == "failed"
    assert reason in first["longest", "cnn"]["reason"]
    (tmp_path / "broken").unlink()
    assert "longest" in harness(*arguments, cwd=tmp_path).stdout
    assert results_in(tmp_path)["lead-3", "cnn"] == first["lead-3", "cnn"]


def test_an_edited_plugin_is_run_again(tmp_path):
    scores = []
    for line in ("pass", "return [range(count) for count in documents.sentence_counts]"):
        (tmp_path / "mine.py").write_text(PLUGIN.format(line))
        harness(*DEMO, "--plugin", tmp_path / "mine.py", "--systems", "longest", "--out", tmp_path)
        scores.append(results_in(tmp_path)["longest", "combined"]["rouge1"])
    assert scores[0] != scores[1]


def test_an_installed_package_adds_a_system(tmp_path):
    (tmp_path / "theirs.py").write_text(PLUGIN.format("pass"))
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[harness.systems]\nlongest = theirs:Longest\n")
    harness(
        *DEMO, "--systems", "longest", "--out", tmp_path / "out", env={"PYTHONPATH": str(tmp_path)}
    )
    assert results_in(tmp_path / "out")["longest", "cnn"]["status"] == "done"


def test_outputs_made_elsewhere_are_paired_by_id(unbroken, tmp_path):
    rows = [
        {"id": r["id"], "summary": r["sentences"]}
        for r in predictions_in(unbroken, "long-trans-extr")
    ]
    arguments = [
        *DEMO,
        "--systems",
        "lead-3",
        "--out",
        tmp_path,
        "--outputs",
        f"theirs={tmp_path}/a.jsonl",
    ]
    for faulty, message in ((rows[1:], "missing 1 of the ids"), (rows + rows[:1], "is repeated")):
        write_rows(tmp_path / "a.jsonl", faulty)
        assert message in harness(*arguments, status=2).stderr
    write_rows(tmp_path / "a.jsonl", rows[::-1])
    assert "theirs" in harness(*arguments).stdout
    assert predictions_in(tmp_path, "theirs", "cnn") == predictions_in(
        unbroken, "long-trans-extr", "cnn"
    )


def test_seeds_and_a_length_chosen_on_validation(tmp_path):
    article = [f"Word{n} thing{n} item{n}." for n in range(12)]
    for split, length in (("validation", 7), ("test", 2)):
        write_rows(
            tmp_path / f"{split}.jsonl", [{"text": article, "summary": article[:length]}] * 4
        )
    options = ["--seeds", "2", "--set", "lead-3.sentences=auto", "--data", tmp_path]
    harness(*DEMO, "--systems", "lead-3,random", *options, "--out", tmp_path / "out")
    results = RunFolder(tmp_path / "out").read().results
    assert [(r.system, r.corpus, r.seed, r.summary_sentences) for r in results] == [
        ("lead-3", "combined", 0, 7),
        ("random", "combined", 0, 7),
        ("random", "combined", 1, 7),
    ]


def test_the_paper_scale_trains_on_each_corpus_and_a_dry_run_writes_nothing(training, tmp_path):
    from harness.data.sources import SAMPLE

    arguments = [*training, "--scale", "paper", "--data", SAMPLE, "--set", "ffn=32", "--limit", "2"]
    plan = harness(*arguments, "--out", tmp_path / "out", "--dry-run").stdout
    assert plan.count("to train") == 3
    assert "Estimate for 3 trainings" in plan
    assert not (tmp_path / "out").exists()
    harness(*arguments, "--out", tmp_path / "out")
    trainings = [row["training"] for row in results_in(tmp_path / "out").values()]
    assert [(t["corpus"], t["documents"]) for t in trainings] == [
        ("cnn", 2),
        ("dailymail", 2),
        ("combined", 4),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--systems", "lexrnk"], "Did you mean 'lexrank'"),
        (["--suite", "paper-table"], "Did you mean 'paper-tables'"),
        (["--set", "sentnces=2"], "Did you mean 'sentences'"),
        (["--set", "sentences=0"], "greater than or equal to 1"),
        (["--set", "sentences"], "NAME=VALUE"),
        (["--set", "klsum.sentences=2"], "not in this run"),
        (["--data", "absent.jsonl"], "no file or folder absent.jsonl"),
        (["--plugin", "absent.py"], "--plugin"),
        (["--limit", "0"], "limit is 0"),
        (["--scale", "huge"], "'demo', 'small' or 'paper'"),
    ],
)
def test_bad_usage_is_one_line_and_leaves_nothing(tmp_path, arguments, message):
    error = harness(*DEMO, "--systems", "lead-3", *arguments, status=2, cwd=tmp_path).stderr
    assert message in error.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_not_ours_to_write_is_left_alone(tmp_path):
    arguments = [*DEMO, "--systems", "lead-3", "--out", tmp_path]
    with RunFolder(tmp_path).lock():
        assert "Another run" in harness(*arguments, status=2).stderr
    for name, content, message in (
        ("report.md", "mine", "no run wrote"),
        ("results.json", "[1]", "not that of a run folder"),
        ("results.json", json.dumps({"format": 3}), "has format 3"),
    ):
        (tmp_path / name).write_text(content)
        assert message in harness(*arguments, status=2).stderr
        assert (tmp_path / name).read_text() == content


def test_untrained_systems_scores_and_reports_never_import_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    env, out = {"PYTHONPATH": str(tmp_path)}, tmp_path / "out"
    assert subprocess.run([sys.executable, "-c", "import torch"], env=env).returncode == 1
    harness(
        *DEMO, "--systems", "lead-3,random,oracle,lexrank,sumbasic,klsum", "--out", out, env=env
    )
    assert "Table 2" in harness("report", out, "--full", env=env).stdout
    file = write_rows(tmp_path / "a.jsonl", sample_rows())
    assert "100.00" in harness("score", "--predictions", file, "--references", file, env=env).stdout
    assert "long-trans-extr" in harness("list", env=env).stdout
