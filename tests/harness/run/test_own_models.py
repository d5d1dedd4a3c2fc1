"""The examples of trained plugins, and metrics, through the commands that a user types."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

import harness as api
from tests.support import invoke, predictions_in, results_in, sample_rows

EXAMPLES = Path(__file__).parents[3] / "examples"
PLUGINS = {"word-odds": EXAMPLES / "word_odds.py", "listwise": EXAMPLES / "listwise.py"}
METRICS = """
import harness

class Words(harness.Metric):
    name = "words"
    lower_is_better = True
    class Settings(harness.Settings):
        scale: int = 1
    def score(self, summaries, references, articles):
        assert all(set(s) <= set(a) for s, a in zip(summaries, articles, strict=True))
        return [self.settings.scale * len(" ".join(each).split()) for each in summaries]

class Broken(harness.Metric):
    name = "broken"
    def score(self, summaries, references, articles):
        return [float("nan")] * len(summaries)
"""


@pytest.fixture(scope="module")
def finished(plain, tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("examples")
    options = {"systems": ["lead-3", "oracle"], "plugins": [*PLUGINS.values()], "out": out}
    options["systems"] += PLUGINS
    settings = {"encoder": str(tiny_encoder)}
    run = api.run_suite(plain, scale="demo", metrics=["redundancy"], settings=settings, **options)
    assert not run.has_failures
    return out


@pytest.fixture
def folder(finished, tmp_path):
    (tmp_path / "mine.py").write_text(METRICS)
    return shutil.copytree(finished, tmp_path / "run")


def checkpoint_of(folder, name):
    return folder / results_in(folder)[name, "combined"]["training"]["folder"] / "checkpoint"


@pytest.mark.parametrize("name", PLUGINS)
def test_an_example_is_short_and_its_moved_checkpoint_repeats_the_run(name, folder):
    assert len(PLUGINS[name].read_text().splitlines()) < 50
    checkpoint, predicted = checkpoint_of(folder, name), predictions_in(folder, name)[0]
    (text,) = (row["article"] for row in sample_rows() if row["id"] == predicted["id"])
    summary = api.summarize(text, checkpoint=checkpoint, plugins=[PLUGINS[name]])
    assert summary.indices == predicted["indices"]
    with pytest.raises(api.InputError, match=f"Add --plugin {PLUGINS[name].name}"):
        api.summarize(text, checkpoint=checkpoint)


def test_a_model_card_has_the_scores_and_an_edited_one_stays(folder):
    path, row = (
        checkpoint_of(folder, "listwise") / "README.md",
        results_in(folder)["listwise", "cnn"],
    )
    card = ModelCard.load(path)
    assert card.data.pipeline_tag == "summarization"
    assert f"| listwise | cnn | 8 | {row['rouge1']:.2f} |" in card.text
    assert "rouge:rouge-score" in card.text
    path.write_text("Mine.")
    invoke("report", folder, "--metrics", "rouge4")
    assert path.read_text() == "Mine."
    assert "rouge4" in path.with_stem("README-2").read_text()


def test_a_metric_is_added_from_stored_summaries_and_knows_its_direction(folder):
    before = results_in(folder)
    options = ["--plugin", folder.parent / "mine.py", "--metrics", "words"]
    text = invoke("report", folder, *options, "--set", "words.scale=2", "--format", "markdown")
    after = results_in(folder)
    for cell, row in after.items():
        assert row["metrics"].pop("words") == pytest.approx(2 * row["summary_words"])
        assert row == before[cell]
    fewest = min(after[name, "combined"]["summary_words"] for name in ("lead-3", *PLUGINS))
    assert f"**{2 * fewest:.2f}** ±" in text
    assert "words:scale=2" in text
    compared = json.loads(invoke("compare", folder, "oracle", "lead-3", "--json"))["metrics"][
        "words"
    ]
    low, high = compared["interval"]
    assert low < compared["a"] - compared["b"] < high
    assert compared["lower_is_better"]


def test_a_metric_that_fails_loses_only_its_column(plain, folder):
    options = {"systems": ["lead-3"], "plugins": [folder.parent / "mine.py"], "out": folder}
    run = api.run_suite(plain, scale="demo", metrics=["broken", "words"], **options)
    assert run.has_failures
    assert "a finite number" in next(m for m in run.metrics if m.name == "broken").failure
    assert all("words" in result.metrics and result.rouge1 for result in run.results)


def test_a_metric_that_reads_articles_is_not_given_empty_ones(folder):
    options = {"metrics": ["words"], "plugins": [folder.parent / "mine.py"]}
    with pytest.raises(api.InputError, match="reads the articles"):
        api.score(["Cats purr."], ["Cats do."], **options)
    means = api.score(["Cats purr."], ["Cats do."], articles=["Cats purr. Dogs bark."], **options)
    assert means.metrics == {"words": 2}


def test_a_plugin_does_not_inherit_a_fidelity():
    from harness.baselines.lead import Lead

    assert Lead.fidelity == "faithful"
    assert [type("Mine", (base,), {}).fidelity for base in (api.System, Lead)] == ["unstated"] * 2
