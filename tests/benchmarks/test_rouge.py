"""The ROUGE core against its peers, each on one thread. Ours keeps no stems between calls."""

import os
from itertools import chain, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness.metrics.rouge import greedy_oracle, score_extracts, score_texts, tokenize
from tests.harness.rouge.references import KINDS, as_lines, rouge_score

# rouge-score-rs reads this at its first batch.
os.environ["RAYON_NUM_THREADS"] = "1"


def rust_scorer():
    from rouge_score_rs.rouge_scorer import RougeScorer

    return RougeScorer(KINDS, use_stemmer=True)


def as_array(results):
    return np.array([[result[kind] for kind in KINDS] for result in results])


@pytest.fixture(scope="module")
def leads(real_articles):
    """Lead-3 summaries, their references and their scores, which also loads the kernel."""
    pairs = [sentences[:3] for sentences, _ in real_articles], [ref for _, ref in real_articles]
    return *pairs, score_texts(*pairs)


@pytest.mark.benchmark(group="rouge_text")
@pytest.mark.parametrize("side", ["ours", "rouge-score"])
def test_rouge_text(benchmark, leads, side):
    *pairs, expected = leads
    if side == "ours":
        scores = benchmark.pedantic(score_texts, pairs, rounds=20)
    else:
        scores = benchmark.pedantic(rouge_score, pairs, rounds=2)
    assert_allclose(scores, expected, rtol=0, atol=1e-9)


@pytest.mark.benchmark(group="rouge_text_rs")
@pytest.mark.parametrize("side", ["ours", "rouge-score-rs"])
def test_rouge_text_rs(benchmark, leads, side):
    candidates, references, expected = leads
    if side == "ours":
        scores = benchmark.pedantic(score_texts, (candidates, references), rounds=20)
    else:
        texts = list(map(as_lines, references)), list(map(as_lines, candidates))
        scores = as_array(benchmark.pedantic(rust_scorer().score_batch, texts, rounds=10))
    assert_allclose(scores, expected, rtol=0, atol=1e-9)


@pytest.mark.benchmark(group="rouge_subsets")
@pytest.mark.parametrize("side", ["ours", "rouge-score-rs"])
def test_rouge_subsets(benchmark, real_articles, side):
    articles = [article for article in real_articles if len(article[0]) >= 3]
    random = np.random.default_rng(0)
    extracts = np.array(
        [random.random((20, len(sentences))).argsort()[:, :3] for sentences, _ in articles]
    )
    arguments = *map(tokenize, zip(*articles, strict=True)), extracts
    expected = score_extracts(*arguments)
    if side == "ours":
        scores = benchmark.pedantic(score_extracts, arguments, rounds=10)
    else:
        references, candidates = [], []
        for (sentences, reference), own in zip(articles, extracts, strict=True):
            references += [as_lines(reference)] * len(own)
            candidates += [as_lines(sentences[i] for i in extract) for extract in own]
        results = benchmark.pedantic(rust_scorer().score_batch, (references, candidates), rounds=3)
        scores = as_array(results).reshape(expected.shape)
    assert_allclose(scores, expected, rtol=0, atol=1e-9)


def set_oracle(sentences, reference):
    """The usual labelling script: n-grams as sets, and no bigram across sentences."""

    def f1(found, wanted):
        return 2 * len(found & wanted) / max(len(found) + len(wanted), 1)

    words = list(chain.from_iterable(reference))
    wanted_words, wanted_bigrams = set(words), set(pairwise(words))
    options = {i: (set(words), set(pairwise(words))) for i, words in enumerate(sentences)}
    picks, said_words, said_bigrams, best = [], set(), set(), 0
    while options and len(picks) < 3:
        values = {
            i: f1(said_words | words, wanted_words) + f1(said_bigrams | bigrams, wanted_bigrams)
            for i, (words, bigrams) in options.items()
        }
        pick = max(values, key=values.get)
        if values[pick] <= best:
            break
        words, bigrams = options.pop(pick)
        said_words, said_bigrams, best = said_words | words, said_bigrams | bigrams, values[pick]
        picks.append(pick)
    return picks + [-1] * (3 - len(picks))


@pytest.mark.benchmark(group="oracle")
@pytest.mark.parametrize("side", ["ours", "python-sets"])
def test_oracle(benchmark, real_articles, side):
    documents, references = map(tokenize, zip(*real_articles, strict=True))
    if side == "ours":
        picks = benchmark.pedantic(
            greedy_oracle, (documents, references), rounds=10, warmup_rounds=1
        )
    else:
        lists = documents.to_arrow().to_pylist(), references.to_arrow().to_pylist()
        picks = benchmark.pedantic(lambda: list(map(set_oracle, *lists)), rounds=3)
    # Sets only approximate ROUGE, so the picks differ. Both must be good labels.
    assert score_extracts(documents, references, np.sort(picks)[:, None])[:, 0, 0, 2].mean() > 0.48
