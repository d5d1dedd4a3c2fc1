import gzip
import json
import tracemalloc
from collections import Counter
from fractions import Fraction
from itertools import chain, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.core.tokens import Tokens
from harness.metrics.rouge import (
    closest_references,
    greedy_oracle,
    kernels,
    score,
    score_extracts,
    score_texts,
    tokenize,
    tokenize_references,
)
from harness.metrics.rouge.scoring import _five_decimals
from tests.harness.rouge.references import perl_script, random_texts, rouge_score

ODD_TEXTS = [
    ["İstanbul's \N{KELVIN SIGN}elvin café, 3.5% <b>co-op</b> $20", "snake_case\ttab\x00nul"],
    ["better best offer testes involucra after all"],
    ["good well off testis involucre after all"],
    ["istanbul i stanbul kelvin elvin caf 3 5 co op", "", "...", "snake case\nnul 20"],
]


def several_references(count):
    return [random_texts(100 + number, 1 + number % 4) for number in range(count)]


@pytest.fixture(params=["short", "long", "several", "real"])
def pairs(request):
    """Candidates and references. Long sentences span several machine words."""
    if request.param == "short":
        return random_texts(0, 300) + ODD_TEXTS, random_texts(1, 300) + ODD_TEXTS[::-1]
    if request.param == "long":
        return random_texts(2, 25, 3, 200), random_texts(3, 25, 3, 200)
    if request.param == "several":
        return random_texts(8, 200), several_references(200)
    articles = request.getfixturevalue("real_articles")[::4]
    return [sentences[:3] for sentences, _ in articles], [summary for _, summary in articles]


def test_equals_rouge_score(pairs):
    assert_allclose(score_texts(*pairs), rouge_score(*pairs), rtol=0, atol=1e-9)


def test_perl_equals_the_script(pairs, perl, tmp_path):
    assert_array_equal(score_texts(*pairs, "perl"), perl_script(*pairs, tmp_path))


def test_lead_3_on_the_cnn_test_set(real_data):
    import nupunkt

    with gzip.open(real_data / "cnndm-sample" / "test.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row["source"] == "cnn"]
    leads = [nupunkt.sent_tokenize(row["article"])[:3] for row in rows]
    references = [row["highlights"].splitlines() for row in rows]
    for profile, means in ("rouge-score", [29.50, 11.29, 26.23]), ("perl", [29.74, 11.35, 26.42]):
        f1 = score_texts(leads, references, profile)[:, :, 2]
        assert_allclose(100 * f1.mean(axis=0), means, rtol=0, atol=0.005)


@pytest.mark.parametrize("most_words", [8, 150])
def test_extracts_score_as_their_texts(most_words):
    documents, references = random_texts(4, 60, 8, most_words), random_texts(5, 60, 3, most_words)
    random = np.random.default_rng(0)
    # In any order, with repeats, and with padding anywhere.
    extracts = np.array([random.integers(-1, len(document), (5, 4)) for document in documents])
    scores = score_extracts(tokenize(documents), tokenize(references), extracts)
    for k in range(5):
        rows = zip(documents, extracts[:, k], strict=True)
        texts = [[document[i] for i in extract if i >= 0] for document, extract in rows]
        assert_array_equal(scores[:, k], score_texts(texts, references))


def test_mismatched_arguments_never_reach_a_kernel():
    one, two = tokenize([["a", "b"]]), tokenize([["a"], ["b"]])
    for index in (2, -2):
        with pytest.raises(IndexError):
            score_extracts(one, one, [[[index]]])
    with pytest.raises(ValueError, match="shape"):
        score_extracts(one, one, [[0]])
    for function in (score, greedy_oracle):
        with pytest.raises(ValueError, match="2 documents but 1 references"):
            function(two, one)


def test_no_documents():
    assert score_texts([], [], "perl").shape == (0, 3, 3)
    assert greedy_oracle(tokenize([]), tokenize([])).shape == (0, 3)


def test_every_kind_of_array_shares_one_compilation():
    arrow = Tokens.from_lists([[[1, 2], [3]]])
    narrow = Tokens(arrow.ids.astype(np.int32), arrow.sentence_starts, arrow.document_starts)
    for tokens in (arrow, narrow):
        assert score(tokens, arrow).min() == 1
        assert score_extracts(tokens, arrow, np.array([[[0, 1]]], np.int16)).min() == 1
        assert greedy_oracle(tokens, arrow).tolist() == [[0, 1, -1]]
    assert len(kernels.count_hits.signatures) == len(kernels.choose_greedily.signatures) == 1


def plain_oracle(sentences, references, count):
    def ngrams(text):
        words = list(chain.from_iterable(text))
        return Counter(words), Counter(pairwise(words))

    def f1(a, b):
        return Fraction(2 * (a & b).total(), max(a.total() + b.total(), 1))

    def value(picks):
        ours = ngrams(sentences[i] for i in sorted(picks))
        return sum(max(f1(ours[n], ngrams(each)[n]) for each in references) for n in (0, 1))

    picks = []
    for _ in range(count):
        options = [picks] + [[*picks, i] for i in range(len(sentences)) if i not in picks]
        picks = max(options, key=value)
    return picks + [-1] * (count - len(picks))


@pytest.mark.parametrize("count", [1, 3, 7])
def test_the_oracle_equals_a_plain_one(count):
    documents, texts = tokenize(random_texts(6, 200, 12, 4)), several_references(200)
    pairs = zip(documents, map(tokenize, texts), strict=True)
    expected = [plain_oracle(*pair, count) for pair in pairs]
    assert greedy_oracle(documents, tokenize_references(texts), count).tolist() == expected


def test_the_closest_reference_is_the_one_that_an_extract_can_match():
    documents = tokenize([["a b c", "d e"], ["f g"]])
    references = tokenize_references([[["x a"], ["d e"], ["a y z"]], [["h"]]])
    assert (
        closest_references(documents, references, 3).to_arrow()
        == tokenize([["d e"], ["h"]]).to_arrow()
    )


def test_the_oracle_on_cnn(real_articles):
    documents, references = map(tokenize, zip(*real_articles[:1000], strict=True))
    extracts = np.sort(greedy_oracle(documents, references))[:, None]
    assert score_extracts(documents, references, extracts)[:, 0, 0, 2].mean() >= 0.489


def test_huge_texts_need_no_table_of_every_pair_of_words():
    words = [f"w{number}" for number in range(30_000)]
    sentence, many = tokenize([[" ".join(words)]]), tokenize([words * 4])
    reference = tokenize([["w7 w8", "w29999"]])
    score(reference, reference)
    tracemalloc.start()
    try:
        assert score(sentence, sentence).min() == 1
        assert score(many, reference)[0, :, 1].tolist() == [1, 0.5, 1]
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert greedy_oracle(many, reference).tolist() == [[7, 8, 29_999]]


def test_the_perl_profile_rounds_as_printf_does():
    fractions = np.arange(400)[:, None] / np.array([*range(1, 200), 1600, 8000, 40_000, 200_000])
    printed = [[float(f"{value:.5f}") for value in row] for row in fractions]
    assert (fractions.round(5) != printed).any()
    assert_array_equal(_five_decimals(fractions), printed)
