"""`harness summarize`, `harness score` and the Python API."""

import json
import shutil
import subprocess
import sys

import pandas
import pytest

import harness as api
from harness.data.columns import Columns
from harness.data.summaries import read_pairs
from tests.harness.run.test_nothing_lost import checkpoint_in
from tests.support import (
    harness,
    invoke,
    predictions_in,
    read_rows,
    results_in,
    sample_rows,
    write_rows,
)

ARTICLE = sample_rows()[0]["article"]


def test_standard_input_and_a_file_give_the_same_summary(tmp_path):
    piped = json.loads(
        harness("summarize", "-", "--json", "--sentences", "2", input=ARTICLE).stdout
    )
    assert len(piped["indices"]) == 2
    (tmp_path / "a.txt").write_text(ARTICLE.replace(" the ", "\r\nthe "), encoding="utf-8-sig")
    assert (
        harness("summarize", tmp_path / "a.txt", "--sentences", "2").stdout.splitlines()
        == piped["sentences"]
    )


def test_escape_codes_stay_text():
    assert harness("summarize", "-", input="Red \x1b[31m text.").stdout == "Red \\x1b[31m text.\n"


def test_a_moved_checkpoint_repeats_its_run_with_no_cache(unbroken, tmp_path):
    moved = shutil.copytree(checkpoint_in(unbroken), tmp_path / "moved")
    empty = {"HARNESS_CACHE": str(tmp_path / "none"), "HF_HUB_OFFLINE": "1"}
    done = harness("summarize", "-", "--checkpoint", moved, "--json", input=ARTICLE, env=empty)
    assert (
        json.loads(done.stdout)["indices"]
        == predictions_in(unbroken, "long-trans-extr")[0]["indices"]
    )
    record = moved / "checkpoint.json"
    record.write_text(record.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(api.InputError, match="has format 3"):
        api.summarize(ARTICLE, checkpoint=moved)


def test_every_sentence_of_a_long_document_can_be_chosen(unbroken):
    sentences = [f"w{n} " * 60 for n in range(100)]
    summary = api.summarize(sentences, checkpoint=checkpoint_in(unbroken), sentences=100)
    assert (summary.indices, summary.truncated) == (list(range(100)), False)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", {}, "empty"),
        ("A b. " * 10**6, {}, "limit is 1,000,000"),
        ("It is. " * 10**5, {}, "limit is 5,000"),
        ("Text.", {"system": "oracle"}, "needs a reference"),
        ("Text.", {"system": "bertsumext"}, "--checkpoint"),
        ("Text.", {"sentences": 0}, "greater than or equal to 1"),
        ("Text.", {"checkpoint": "absent"}, "not a checkpoint"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(text, options, message):
    with pytest.raises(api.InputError, match=message):
        api.summarize(text, **options)


def test_other_scripts_are_summarized():
    text = [
        "Погода хорошая.",
        "Кошка ловит мышь.",
        "Кошка ловит птицу.",
        "Мышь боится, кошка ловит.",
    ]
    assert api.summarize(text, sentences=1, system="sumbasic").indices != [0]


def test_score_pairs_rows_by_id_and_text_by_line(tmp_path):
    references = [
        {"id": 1, "summary": "The cat sat.\nIt purred."},
        {"id": 2, "summary": ["Dogs bark."]},
    ]
    predictions = [
        {"id": "2", "summary": ""},
        {"id": "1", "summary": ["It purred.", "The cat sat."]},
    ]
    (tmp_path / "p.txt").write_text("It purred. The cat sat.\n\n \n")
    (tmp_path / "r.txt").write_text("The cat sat.<q>It purred.\nDogs bark.\n\n\n\n")
    write_rows(tmp_path / "p.jsonl", predictions), write_rows(tmp_path / "r.jsonl", references)
    for suffix in ("jsonl", "txt"):
        files = [
            "--predictions",
            tmp_path / f"p.{suffix}",
            "--references",
            tmp_path / f"r.{suffix}",
        ]
        scores = json.loads(harness("score", *files, "--json").stdout)
        assert [scores[name] for name in ("documents", "rouge1", "rouge2", "rougeL")] == [
            2,
            50,
            37.5,
            50,
        ]
    (tmp_path / "p.txt").write_text("One line.\n")
    assert "has 1 lines and" in harness("score", *files, status=2).stderr


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_each_row_of_a_file_is_summarized_as_it_is_alone(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.api.summarizing._BATCH_ROWS", 3)
    texts = [*(row["article"] for row in sample_rows()[:4]), "", "Кошка спит. Кошка ест. Дождь."]
    table = pandas.DataFrame({"Key": list("abcdef"), "Prose": texts})
    path, out = tmp_path / f"a{suffix}", tmp_path / "out.jsonl"
    options = {".jsonl": {"orient": "records", "lines": True}}.get(suffix, {})
    getattr(table, f"to_{suffix[1:].removesuffix('l')}")(path, **options)
    invoke("summarize", path, "--columns", "id=key,article=prose", "--sentences", 2, "--out", out)
    rows = read_rows(out)
    assert rows.pop(4) == {"id": "e", "indices": [], "sentences": [], "scores": []}
    for row, text in zip(rows, filter(None, texts), strict=True):
        alone = api.summarize(text, sentences=2)
        assert (row["indices"], row["sentences"], len(row["scores"])) == alone[:3]
    before = out.read_bytes()
    for arguments, message in (([path], "no article column"), ([out], "would overwrite")):
        with pytest.raises(api.InputError, match=message + "|no header"):
            invoke("summarize", *arguments, "--out", out)
    assert out.read_bytes() == before


def test_forks_summarize_with_a_network_whose_threads_have_run(unbroken, tmp_path):
    texts = [f"Gulls circled {n} times. Nobody was hurt. The ferry sank." for n in range(7)]
    rows = [{"id": str(n), "article": texts[n % 7]} for n in range(1010)]
    arguments = write_rows(tmp_path / "a.jsonl", rows), "--checkpoint", checkpoint_in(unbroken)
    threads = {"OMP_NUM_THREADS": "2", "TOKENIZERS_PARALLELISM": "true"}
    found = [*map(json.loads, harness("summarize", *arguments, env=threads).stdout.splitlines())]
    assert [row["id"] for row in found] == [row["id"] for row in rows]
    for number, row in enumerate(found):
        assert row["scores"] == pytest.approx(found[number % 7]["scores"], abs=0.05)


def test_a_cells_predictions_score_as_they_did_in_their_run(unbroken, tmp_path):
    result = results_in(unbroken)["long-trans-extr", "combined"]
    references = write_rows(tmp_path / "r.jsonl", sample_rows())
    pairs = read_pairs(unbroken / result["cell"] / "documents.jsonl", [references], Columns())
    assert api.score(*pairs[:2]).rougeL == pytest.approx(result["rougeL"])
    articles = write_rows(tmp_path / "a.jsonl", [{"id": 1, "sentences": ["An article."]}])
    with pytest.raises(api.InputError, match="no prediction column"):
        read_pairs(articles, [references], Columns())


def test_the_api_works_in_a_program_with_modules_of_the_same_names(tmp_path):
    for name in ("models", "baselines", "reports"):
        (tmp_path / f"{name}.py").write_text("MINE = True")
    (tmp_path / "program.py").write_text(
        "import models, baselines, harness\n"
        "run = harness.run_suite(scale='demo', systems=['lead-3'], out='out')\n"
        "assert run == harness.load_results('out') and len(run.results) == 3\n"
        "assert harness.summarize('One. Two.').indices == [0, 1]\n"
        "import reports, baselines\n"
        "assert reports.MINE and baselines.MINE\n"
    )
    subprocess.run([sys.executable, "program.py"], cwd=tmp_path, check=True)


def test_a_test_set_alone_runs_the_untrained_systems_and_a_checkpoint(unbroken, tmp_path):
    data = write_rows(tmp_path / "test.jsonl", sample_rows())
    options = ["--data", data, "--checkpoint", checkpoint_in(unbroken), "--out", tmp_path / "out"]
    assert "no system is trained" in harness("run", "--scale", "small", *options).stderr
    results = results_in(tmp_path / "out")
    assert {system for system, _ in results} == {
        *("lead-3", "random", "oracle", "lexrank", "sumbasic", "klsum", "textrank"),
        *("long-trans-extr", "long-trans-extr+blocking"),
    }
    assert "(checkpoint " in results["long-trans-extr", "cnn"]["signature"]
    ours, theirs = (predictions_in(run, "long-trans-extr") for run in (tmp_path / "out", unbroken))
    assert ours == theirs
