"""The manual's examples run as they are printed."""

import csv
import re
import shlex
from pathlib import Path

import pytest

from harness.run.options import RunOptions
from harness.run.specs import specs_of
from harness.run.suite import load_suite
from tests.support import harness, invoke, results_in, sample_rows

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_plugin():
    Path("longest.py").write_text(examples("your-own.md", "python")[0])
    assert "longest" in harness(*shlex.split(examples("your-own.md", "sh")[0])[1:]).stdout
    assert results_in(Path("runs/paper-tables-demo"))["longest", "cnn"]["status"] == "done"


def test_the_api(capsys):
    exec(examples("your-own.md", "python")[1], {})
    assert "lexrank combined" in capsys.readouterr().out


def test_the_rouge_functions():
    names = {}
    exec(examples("rouge.md", "python")[0], names)
    assert names["rouge"].greedy_oracle(names["documents"], names["references"]).tolist() == [
        [1, 0, -1]
    ]


def test_the_suite():
    Path("mine.toml").write_text(examples("settings.md", "toml")[0])
    *_, variant = specs_of(load_suite("mine.toml"), RunOptions(), "demo", 3)
    assert variant.name == "long-trans-extr+deep"
    assert (variant.settings["depth"], variant.settings["max_tokens"]) == (6, 1024)


def test_the_metrics():
    Path("length.py").write_text(examples("metrics.md", "python")[0])
    for line in "".join(examples("metrics.md", "sh")).splitlines():
        invoke(*shlex.split(line, comments=True)[1:])
    row = results_in(Path("runs/first"))["lexrank", "cnn"]
    assert row["metrics"].keys() == {"redundancy", "rouge3", "rouge1-at-length", "length"}
    assert row["metrics"]["length"] == pytest.approx(row["summary_words"])


def test_the_walk_through(tiny_encoder):
    Path("my-corpus").mkdir()
    for split in ("train", "validation", "test"):
        with Path(f"my-corpus/{split}.csv").open("w", newline="", encoding="utf-8") as file:
            rows = ([row["id"], row["article"], row["highlights"]] for row in sample_rows(split))
            csv.writer(file).writerows([["id", "article", "summary"], *rows])
    printed = []
    for line in "".join(examples("walk-through.md", "sh")).splitlines():
        offline = ["--set", f"encoder={tiny_encoder}"] * ("--seeds" in line)
        printed.append(" ".join(invoke(*shlex.split(line)[1:], *offline).split()))
    assert "scores highest" in printed[2] and "3 seeds of A" in printed[3]
    assert all(part in printed[4] for part in (r"\begin{table}", "long-trans-plus", "lexrank"))
    assert Path("runs/mine/report.html").exists()
