"""Lead, the random control, the oracle, LexRank, TextRank, SumBasic and KLSum."""

import math
from collections import Counter
from fractions import Fraction
from itertools import chain, combinations

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.baselines.klsum import KLSum
from harness.baselines.lead import Lead
from harness.baselines.lexrank import LexRank
from harness.baselines.oracle import Oracle
from harness.baselines.random_control import RandomControl
from harness.baselines.sumbasic import SumBasic
from harness.baselines.textrank import TextRank
from harness.core.documents import Documents
from harness.core.selection import select
from harness.core.settings import SystemSettings
from harness.metrics.rouge import tokenize, tokenize_references

SYSTEMS = [Lead, RandomControl, Oracle, LexRank, TextRank, SumBasic, KLSum]


def documents_of(articles, references=None):
    columns = {
        "id": [f"article-{number}" for number in range(len(articles))],
        "sentences": articles,
        "words": tokenize(articles).to_arrow(),
        "reference_words": tokenize_references(
            references or [["w1 w2 cats"]] * len(articles)
        ).to_arrow(),
    }
    return Documents(pa.table(columns))


def picked(system, articles, picks=3, references=None, **settings):
    scores = system(system.Settings(**settings)).score(documents_of(articles, references), picks)
    return [select(row, [], SystemSettings(sentences=picks, order="score")) for row in scores]


def random_articles(seed, count=60):
    """Of words that are their own stems and not stop words, with repeats and empty sentences."""
    random = np.random.default_rng(seed)
    return [
        [
            " ".join(f"w{word % 30}" for word in random.zipf(1.3, length))
            for length in random.integers(0, 8, random.integers(1, 12))
        ]
        for _ in range(count)
    ]


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("picks", [1, 3, 12])
def test_awkward_articles_get_a_full_summary(system, picks):
    articles = [
        ["Cats purr."],
        ["..."],
        ["?", "!", "-", "*"],
        ["Cats purr."] * 5,
        ["It is so.", "...", "Cats purr.", "Was it?"],
    ]
    for article, chosen in zip(articles, picked(system, articles, picks), strict=True):
        assert len(chosen) == (1 if system is Oracle else min(picks, len(article)))
    assert len(picked(system, [["..."]], picks)[0]) == 1


@pytest.mark.parametrize("system", SYSTEMS)
def test_batch_companions_change_nothing(system):
    documents, model = documents_of(random_articles(0, 20)), system(system.Settings())
    documents = documents if system.sees_references else documents.blind()
    for alone, together in zip(documents.batches(1), model.score(documents, 3), strict=True):
        assert_array_equal(model.score(alone, 3)[0], together)
    assert model.score(documents.take([]), 3) == []


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_article_of_5000_sentences(system):
    article = [f"w{n % 7} w{n % 101} w{n}" for n in range(5_000)]
    assert picked(system, [article])[0]


@pytest.mark.parametrize("system", [Lead, LexRank, TextRank, SumBasic, KLSum])
def test_ties_go_to_the_earlier_sentence(system):
    assert picked(system, [["Cats purr loudly.", "Loudly purr cats."] * 3]) == [[0, 1, 2]]


def test_the_random_control_is_uniform_and_follows_its_seed():
    documents = documents_of([["a", "b", "c", "d"]] * 2_000)
    first, again, other = (
        np.argmax(RandomControl(SystemSettings(), seed).score(documents, 1), axis=1)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert_allclose(np.bincount(first) / 2_000, 0.25, atol=0.04)
    assert np.mean(first == other) == pytest.approx(0.25, abs=0.04)


def test_the_oracle_stops_when_nothing_gains():
    article = ["Dogs bark.", "Birds sing.", "Cats purr at night.", "Cats purr at night."]
    assert picked(Oracle, [article], references=[["Birds sing.", "Cats purr at night."]]) == [
        [2, 1]
    ]


def test_sumbasic_worked_example():
    # Cat is 3/8, dog 2/8 and the rest 1/8. Once said, cat is 9/64 and dog leads; once dog is
    # 1/16, cat leads again, and sentence 1 dilutes it less than sentence 0.
    article = ["The cat, a hen and an owl.", "Cats and fish.", "A cat.", "Dogs.", "A dog."]
    assert picked(SumBasic, [article]) == [[2, 3, 1]]


def test_sumbasic_prefers_the_most_probable_word_to_the_best_mean():
    # Sentence 0 has a mean of 2/9, and the one with "cat" only 13/63.
    article = ["dog dog", "cat cat cat hen owl elk fox"]
    assert picked(SumBasic, [article], 1) == [[1]]


def test_stop_words_count_only_when_asked():
    article = ["Cats purr.", "It was what it was."]
    assert picked(SumBasic, [article], 1) == [[0]]
    assert picked(SumBasic, [article], 1, keep_stop_words=True) == [[1]]


def test_klsum_worked_example():
    # The article is 1/2 cat, 1/4 dog, 1/4 hen. Smoothed, "cat dog" is 2/5, 2/5, 1/5 (KL 0.050) and
    # "cat" is 1/2, 1/4, 1/4 (KL 0). Then "cat dog" gives 3/6, 2/6, 1/6 (0.029), "hen" 0.050.
    assert picked(KLSum, [["hen", "cat dog", "cat"]]) == [[2, 1, 0]]


def plain_greedy(article, picks, choose):
    """Calls `choose` with the sentences on offer and those chosen. Empty ones come last."""
    sentences, chosen = [sentence.split() for sentence in article], []
    counts = Counter(chain.from_iterable(sentences))
    shares = {word: Fraction(count, counts.total()) for word, count in counts.items()}
    for _ in range(min(picks, len(sentences))):
        left = [i for i in range(len(sentences)) if i not in chosen]
        offered = {i: sentences[i] for i in left if sentences[i]}
        summary = [sentences[i] for i in chosen]
        chosen.append(choose(offered, summary, shares) if offered else left[0])
    return chosen


def test_sumbasic_equals_a_plain_one():
    def choose(offered, summary, shares):
        p = {w: share ** (2 ** sum(w in said for said in summary)) for w, share in shares.items()}
        top = max(p[word] for words in offered.values() for word in words)
        holders = [i for i, words in offered.items() if any(p[word] == top for word in words)]
        return max(holders, key=lambda i: sum(p[word] for word in offered[i]) / len(offered[i]))

    articles = random_articles(1)
    assert picked(SumBasic, articles, 4) == [plain_greedy(one, 4, choose) for one in articles]


@pytest.mark.parametrize("smoothing", [0.01, 1])
def test_klsum_equals_a_plain_one(smoothing):
    def choose(offered, summary, shares):
        def divergence(i):
            said = Counter(chain(*summary, offered[i]))
            mass = said.total() + smoothing * len(shares)
            terms = (p * math.log(p * mass / (said[w] + smoothing)) for w, p in shares.items())
            return round(sum(terms), 10)

        return min(offered, key=divergence)

    articles = random_articles(2)
    expected = [plain_greedy(article, 4, choose) for article in articles]
    assert picked(KLSum, articles, 4, smoothing=smoothing) == expected


def pagerank(article, texts, settings):
    """With IDF over `texts`."""
    frequencies = Counter(word for text in texts for word in set(text.split()))
    vectors = [
        {
            word: count * math.log((len(texts) + 1) / max(frequencies[word], 1))
            for word, count in Counter(sentence.split()).items()
        }
        for sentence in article
    ]
    graph = nx.empty_graph(len(article), nx.DiGraph)
    for i, a in enumerate(vectors):
        for j, b in enumerate(vectors):
            if dot := sum(a[word] * b[word] for word in a.keys() & b.keys()):
                cosine = dot / math.hypot(*a.values()) / math.hypot(*b.values())
                if settings.continuous or cosine > settings.threshold:
                    graph.add_edge(i, j, weight=cosine if settings.continuous else 1)
    return list(nx.pagerank(graph, 1 - settings.jump, tol=1e-12, max_iter=1_000).values())


@pytest.mark.parametrize("corpus", [None, 3, 2_500])
@pytest.mark.parametrize("changes", [{}, {"continuous": True}, {"threshold": 0.3, "jump": 0.4}])
def test_lexrank_equals_networkx(corpus, changes):
    model, articles = LexRank(LexRank.Settings(**changes)), random_articles(3, 15)
    # Later batches of the large corpus bring new words; the small one leaves words unseen.
    training = [[f"w{n % 7} w{n // 100}", f"w{n % 3}"] for n in range(corpus or 0)]
    if corpus:
        model.read_corpus(documents_of(training).blind())
    for article, ranks in zip(articles, model.score(documents_of(articles), 3), strict=True):
        texts = [" ".join(sentences) for sentences in training] or article
        assert_allclose(ranks, pagerank(article, texts, model.settings), rtol=0, atol=1e-7)


def test_lexrank_worked_example():
    # A path with loops, of degrees 2, 3 and 2. An end's rank r is 0.05 + 0.85 (r/2 + (1 - 2r)/3).
    article = ["cats", "cats dogs", "dogs"]
    ranks = LexRank(LexRank.Settings()).score(documents_of([article]), 3)[0]
    assert_allclose(ranks, np.array([40, 57, 40]) / 137)


@pytest.mark.parametrize("seed", range(3))
def test_textrank_is_pagerank_over_shared_words(seed):
    articles = random_articles(seed)
    found = TextRank(TextRank.Settings()).score(documents_of(articles), 3)
    for article, scores in zip(articles, found, strict=True):
        graph = nx.empty_graph(len(article))
        for (i, one), (j, other) in combinations(enumerate(map(str.split, article)), 2):
            if (shared := len({*one} & {*other})) and len(one) * len(other) > 1:
                graph.add_edge(i, j, weight=shared / (math.log(len(one)) + math.log(len(other))))
        expected = nx.pagerank(graph, tol=1e-12, max_iter=1000)
        assert_allclose(scores, [*expected.values()], atol=1e-6)
