import pytest

from tests.support import harness, results_in


def scores(results, system, corpus):
    return [round(results[system, corpus][metric], 2) for metric in ("rouge1", "rouge2", "rougeL")]


def test_lead_3_on_tokenized_text(real_data, tmp_path):
    data = real_data / "cnndm-sample"
    harness("run", "--scale", "small", "--data", data, "--systems", "lead-3", "--out", tmp_path)
    results = results_in(tmp_path)
    assert scores(results, "lead-3", "cnn") == [29.50, 11.29, 26.23]
    assert scores(results, "lead-3", "dailymail") == [39.69, 17.17, 36.09]
    assert scores(results, "lead-3", "combined") == [36.09, 15.09, 32.61]
    harness("report", tmp_path, "--rouge", "perl")
    assert scores(results_in(tmp_path / "rescored-perl"), "lead-3", "cnn") == [29.74, 11.36, 26.42]


def test_lead_3_and_the_oracle_on_the_hubs_form(real_data, tmp_path):
    data = ["--data", real_data / "cnndm-hub-form", "--url-lists", real_data / "url_lists"]
    harness(
        "run", "--scale", "paper", *data, "--systems", "lead-3,oracle,lexrank", "--out", tmp_path
    )
    results = results_in(tmp_path)
    assert results["lexrank", "cnn"]["summary_sentences"] > 2.9
    assert [results["lead-3", corpus]["documents"] for corpus in ("cnn", "dailymail")] == [
        1000,
        265,
    ]
    assert scores(results, "lead-3", "cnn") == [29.55, 11.27, 26.27]
    assert results["oracle", "cnn"]["rouge1"] >= 48.9


@pytest.mark.parametrize("name", ["stories", "presumm.json", "sentence-lists.jsonl"])
def test_other_formats(real_data, tmp_path, name):
    data = real_data / "formats" / name
    harness("run", "--scale", "small", "--data", data, "--systems", "oracle", "--out", tmp_path)
    assert results_in(tmp_path)["oracle", "combined"]["rouge1"] > 40
