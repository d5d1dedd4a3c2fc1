"""The further metrics, each against its defining package or a plain reference."""

from collections import Counter

import bert_score
import numpy as np
import pytest
import transformers
from numpy.testing import assert_allclose
from rouge_score.rouge_scorer import RougeScorer

import harness
from harness.metrics import bertscore
from harness.run.metrics import metric_specs
from tests.harness.rouge.references import alternatives, as_lines, random_texts
from tests.support import sample_rows, save_random_encoder


def values_of(name, summaries, references, **settings):
    (metric,) = metric_specs([name], {f"{name}.{k}": v for k, v in settings.items()}, [])
    return metric.values(summaries, references, summaries, "rouge-score")


@pytest.fixture(params=range(3))
def texts(request):
    summaries, *others = (random_texts([request.param, side], 150) for side in range(4))
    several = enumerate(zip(*others, strict=True))
    return summaries, [[text or ["w1"] for text in each[: 1 + n % 3]] for n, each in several]


@pytest.mark.parametrize("name", ["rouge3", "rouge4", "rougeL-plain"])
def test_rouge_variants_equal_rouge_score(name, texts):
    kind = name.removesuffix("-plain")
    scorer = RougeScorer([kind], use_stemmer=True)
    expected = [
        100 * scorer.score_multi(alternatives(references), as_lines(summary))[kind].fmeasure
        for summary, references in zip(*texts, strict=True)
    ]
    assert_allclose(values_of(name, *texts), expected, atol=1e-9)
    assert max(expected) > 30


@pytest.mark.parametrize(("name", "kind"), [("1", "1"), ("2", "2"), ("L", "Lsum")])
def test_rouge_at_length_is_the_recall_of_a_cut_summary(name, kind, texts):
    scorer = RougeScorer([f"rouge{kind}"], use_stemmer=True)

    def recall(summary, reference):
        room, lines = len(reference.replace(".", " ").split()), []
        for sentence in summary:
            words = sentence.rstrip(".").split()[:room]
            lines, room = [*lines, " ".join(words)], room - len(words)
        return 100 * scorer.score(reference, "\n".join(lines))[f"rouge{kind}"].recall

    expected = [
        max(recall(summary, each) for each in alternatives(references))
        for summary, references in zip(*texts, strict=True)
    ]
    assert_allclose(values_of(f"rouge{name}-at-length", *texts), expected, atol=1e-9)


@pytest.mark.parametrize("n", [1, 3])
def test_redundancy_counts_repeats(n, texts):
    for summary, value in zip(texts[0], values_of("redundancy", *texts, n=n), strict=True):
        sentences = [sentence.rstrip(".").split() for sentence in summary]
        grams = Counter(tuple(s[i : i + n]) for s in sentences for i in range(len(s) - n + 1))
        assert value == pytest.approx(100 * (grams.total() - len(grams)) / max(grams.total(), 1))


@pytest.fixture(scope="module")
def scorer_model(tmp_path_factory):
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    folder = save_random_encoder(tmp_path_factory.mktemp("scorer"), initializer_range=0.2, **sizes)
    transformers.AutoTokenizer.from_pretrained(folder, model_max_length=512).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("layer", [1, 3])
def test_bertscore_equals_the_package(scorer_model, layer, monkeypatch):
    monkeypatch.setattr(bertscore, "_CHARACTERS_AT_ONCE", 2000)
    rows = sample_rows()
    summaries = [row["article"][:size] for size in (30, 400) for row in rows] + ["w1 w2 " * 400]
    references = [row["highlights"].splitlines()[: 1 + n % 2] for n, row in enumerate(rows)] * 2
    references.append(["w2 w3"])
    found = values_of(
        "bertscore",
        [[summary] for summary in summaries],
        [[[text] for text in each] for each in references],
        model=scorer_model,
        layer=layer,
    )
    # Alone in its batch, as the package lets a companion's padding stand for a cosine of 0.
    options = {"model_type": scorer_model, "num_layers": layer, "batch_size": 1}
    assert_allclose(found / 100, bert_score.score(summaries, references, **options)[2], atol=1e-4)


def test_bertscore_encodes_a_reference_once_for_all_systems(scorer_model, monkeypatch):
    encoded, states = [], bertscore.token_states
    monkeypatch.setattr(bertscore, "_CHARACTERS_AT_ONCE", 20)
    monkeypatch.setattr(
        bertscore, "token_states", lambda *given: encoded.extend(given[2]) or states(*given)
    )
    summaries = [[f"w{system} w{row}"] for system in range(4) for row in range(5)]
    values_of("bertscore", summaries, [[[f"w{row}"]] for row in range(5)] * 4, model=scorer_model)
    assert len(encoded) == 20 + 5


def test_the_api_signs_the_model_and_scores_an_empty_summary_0(scorer_model):
    settings = {"bertscore.model": scorer_model}
    means = harness.score(["", "w1 w2"], ["w1", "w1 w2"], metrics=["bertscore"], settings=settings)
    assert np.isclose(means.metrics["bertscore"], 50)
    assert means.signature.endswith(f"|bertscore:model={scorer_model},layer=3")
    with pytest.raises(harness.InputError, match="has 3 layers"):
        harness.score(
            ["a"], ["a"], metrics=["bertscore"], settings=settings | {"bertscore.layer": 4}
        )
