"""The defaults that depend on the corpus, and what the report says of it."""

import json

import pytest

import harness as api
from harness.data.corpus import Corpus
from harness.data.sources import SAMPLE
from tests.support import invoke, results_in, sample_rows, write_rows

ARTICLE = [f"Word{n} thing{n} item{n}." for n in range(12)]


def write_lengths(folder, **lengths):
    for split, length in lengths.items():
        write_rows(folder / f"{split}.jsonl", [{"text": ARTICLE, "summary": ARTICLE[:length]}] * 4)
    return str(folder)


def test_the_length_comes_from_validation_or_else_the_references(tmp_path):
    assert Corpus(write_lengths(tmp_path, test=5)).summary_length == (5, "the references' mean")
    assert Corpus(write_lengths(tmp_path, validation=7)).summary_length.sentences == 7
    assert Corpus(str(SAMPLE)).summary_length == (3, "CNN/DailyMail's convention")


def test_systems_labels_and_checkpoints_take_it_and_nothing_published_shows(tmp_path, tiny_encoder):
    data, out = write_lengths(tmp_path, train=6, validation=6, test=2), tmp_path / "out"
    (tmp_path / "suite.toml").write_text(
        'report = "paper-tables"\nsystems = ["lead-3", "lexrank", "bertsumext"]'
    )
    options = ["--data", data, "--out", out, "--set", f"encoder={tiny_encoder}", "--set", "steps=2"]
    invoke("run", "--scale", "demo", "--suite", tmp_path / "suite.toml", *options)
    results = {system: row for (system, _), row in results_in(out).items()}
    lengths = {system: row["summary_sentences"] for system, row in results.items()}
    assert lengths == {"lead-3": 3, "lead": 6, "lexrank": 6, "bertsumext": 6}
    assert results["bertsumext"]["settings"]["label_sentences"] == 6
    checkpoint = out / results["bertsumext"]["training"]["folder"] / "checkpoint"
    assert len(api.summarize(ARTICLE, checkpoint=checkpoint).indices) == 6
    report = (out / "report.md").read_text()
    assert "6 sentences: the oracle's mean on validation" in report
    assert "article from 'text' as a list of sentences" in report
    for published in ("Published", "43.78", "43.25", "287,2", "55.48", "+0.53", "not run | -"):
        assert published not in report


def test_one_profile_serves_the_whole_corpus(tmp_path):
    english = [{"text": "The council met on Monday.", "summary": "It met."}] * 600
    russian = [{"text": "The council met on Monday.", "summary": "Совет собрался."}] * 20
    write_rows(tmp_path / "test.jsonl", english + russian)
    write_rows(tmp_path / "train.jsonl", english)
    assert Corpus(str(tmp_path)).profile == "unicode"
    notices = []
    assert Corpus(str(tmp_path), profile="perl", listener=notices.append).profile == "perl"
    assert "Cyrillic" in notices[0]
    names = [row | {"article": f"José met Zoë in Łódź. {row['article']}"} for row in sample_rows()]
    assert Corpus(str(write_rows(tmp_path / "a.jsonl", names))).profile == "rouge-score"


def test_score_keeps_other_scripts_unless_told_otherwise():
    text = [["Кошка ловит мышь."]]
    assert api.score(text, text)[1::5] == (100, "unicode")
    assert api.score(text, text, rouge="rouge-score")[1::5] == (0, "rouge-score")


def test_the_complete_test_set_is_recognised_and_scores_as_published(real_data, tmp_path):
    outputs = f"see2017={real_data}/outputs/pointer-generator-coverage.jsonl.gz"
    options = ["--data", real_data / "cnndm-large", "--outputs", outputs, "--rouge", "perl"]
    shown = invoke("run", "--scale", "small", "--systems", "lead-3", *options, "--out", tmp_path)
    lead, theirs = (
        [
            results_in(tmp_path)[name, "combined"][metric]
            for metric in ("rouge1", "rouge2", "rougeL")
        ]
        for name in ("lead-3", "see2017")
    )
    assert lead == pytest.approx([40.34, 17.70, 36.57], abs=0.15)
    assert theirs == pytest.approx([39.53, 17.28, 36.38], abs=0.005)
    assert "Published" in shown
    assert "comparable with the published" in (tmp_path / "report.md").read_text()
    assert "sample data" not in shown
    assert json.loads((tmp_path / "results.json").read_text())["data"]["complete_test"]
