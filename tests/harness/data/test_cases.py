"""Model-written files in the shapes that users bring, each with its right result."""

import json
from pathlib import Path

import pytest

import harness as api
from tests.support import invoke, predictions_in, read_rows, results_in, write_rows

CASES = Path(__file__).parents[2] / "cases"
# rouge-score's result for the same sentences, one a line and unmarked.
PLAIN = [77.77, 55.10, 74.00]


def rounded(result):
    return [round(result[metric], 2) for metric in ("rouge1", "rouge2", "rougeL")]


def score(predictions, references, *options):
    files = ["--predictions", CASES / predictions, "--references", CASES / references]
    return json.loads(invoke("score", *files, *options, "--json"))


@pytest.fixture
def run(tmp_path):
    def run(data, *options):
        usual = ["--scale", "demo", "--suite", "plain", "--systems", "lead-3", "--out", tmp_path]
        invoke("run", "--data", CASES / data, *usual, *options)
        return {system: row for (system, _), row in results_in(tmp_path).items()}

    return run


@pytest.mark.parametrize(
    ("predictions", "references", "expected"),
    [
        ("paragraphs/p.jsonl", "paragraphs/g.jsonl", PLAIN),
        ("printed-lists/p.csv", "printed-lists/g.csv", PLAIN),
        ("marks-q/p.jsonl", "marks-q/g.jsonl", PLAIN),
        ("marks-s/p.txt", "marks-s/g.txt", PLAIN),
        ("no-ids/model.jsonl", "no-ids/gold.jsonl", PLAIN),
        ("outputs-by-line/mine.txt", "outputs-by-line/test.jsonl", PLAIN),
        ("no-ids/model.jsonl", "source-target/test.target", PLAIN),
        ("brackets/a.candidate", "brackets/a.gold", [43.48, 0, 34.78]),
        ("both-columns/both-columns.jsonl", "both-columns/gold.jsonl", [0, 0, 0]),
        ("both-columns/both-columns.jsonl", "both-columns/both-columns.jsonl", [0, 0, 0]),
        ("layout/quote.tsv", "layout/quote.tsv", [100, 100, 100]),
    ],
)
def test_score(predictions, references, expected):
    assert rounded(score(predictions, references)) == expected


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        ("paragraph-reference", [], PLAIN),
        ("marks-multi-news", [], PLAIN),
        ("several-documents", [], PLAIN),
        ("source-target", [], PLAIN),
        ("dialogue", ["--columns", "article=dialogue"], [64.63, 34.22, 64.63]),
        ("ordinary-words", [], [70.27, 57.14, 70.27]),
        (
            "several-references",
            ["--columns", "article=source,references=target", "--set", "sentences=1"],
            [77.99, 64.02, 65.29],
        ),
    ],
)
def test_run(run, data, options, expected):
    result = run(data, *options)["lead-3"]
    assert rounded(result) == expected
    assert ("references:best-of-3" in result["signature"]) == (data == "several-references")


def test_xsum(run, tmp_path):
    assert run("xsum")["lead-3"]["documents"] == 3
    first = predictions_in(tmp_path, "lead-3")[0]
    assert (first["id"], first["sentences"][0][:18]) == ("100", "The harbour bridge")


def test_outputs_follow_the_test_files_rows_and_their_own_column(run, tmp_path):
    rows = read_rows(CASES / "outputs-by-line/test.jsonl")
    both = [{"id": r["id"], "summary": r["highlights"], "prediction": "Gulls."} for r in rows]
    outputs = [f"x={CASES}/outputs-by-line/mine.txt", f"y={write_rows(tmp_path / 'y.jsonl', both)}"]
    results = run("outputs-by-line", "--outputs", outputs[0], "--outputs", outputs[1])
    assert (rounded(results["x"]), rounded(results["y"])) == (PLAIN, [0, 0, 0])


def test_versions_are_not_shards(run):
    with pytest.raises(api.InputError, match=r"test_v2.* id '0' is repeated from .*test_v1"):
        run("versions")


@pytest.mark.parametrize("name", ["german", "russian-references"])
def test_languages(run, name):
    data = f"languages/{name}.jsonl"
    default, asked = run(data)["lead-3"], run(data, "--rouge", "unicode")["lead-3"]
    assert "rouge:unicode" in default["signature"]
    assert rounded(default) == rounded(asked)
    obeyed = run(data, "--rouge", "rouge-score")["lead-3"]
    assert "rouge:rouge-score" in obeyed["signature"]
    assert name != "german" or rounded(obeyed) != rounded(default)


@pytest.mark.parametrize(
    ("file", "count"),
    [
        ("marks-cls/a.raw_src", 6),
        ("no-space/a.txt", 6),
        ("guillemets/a.txt", 4),
        ("scripts/zh.txt", 6),
        ("scripts/hi.txt", 4),
        ("layout/bullets.txt", 6),
        ("layout/headline.txt", 4),
        ("layout/paragraphs.jsonl", 4),
        ("ordinary-words/test.jsonl", 6),
    ],
)
def test_summarize(file, count):
    options = ["--system", "lead", "--sentences", 20, "--json"]
    sentences = json.loads(invoke("summarize", CASES / file, *options))["sentences"]
    assert len(sentences) == count
    assert "[" not in "".join(sentences)
