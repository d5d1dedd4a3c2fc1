"""LexRank, TextRank, SumBasic and KLSum against sumy, both from sentences to chosen sentences.

sumy's methods differ in detail, so the summaries are not compared. It gets its quickest set-up: a
regular expression for words, and no stemmer. Its greedy methods stop at three picks, like ours.
Ours tokenizes and stems afresh in each round.
"""

import re
from contextlib import suppress

import pyarrow as pa
import pytest
from summa import summarizer as summa
from summa.syntactic_unit import SyntacticUnit
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.summarizers.kl import KLSummarizer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.sum_basic import SumBasicSummarizer
from sumy.summarizers.text_rank import TextRankSummarizer

from harness.baselines.klsum import KLSum
from harness.baselines.lexrank import LexRank
from harness.baselines.sumbasic import SumBasic
from harness.baselines.textrank import TextRank
from harness.core.documents import Documents
from harness.core.selection import select_all
from harness.data.stop_words import STOP_WORDS
from harness.metrics.rouge import tokenize


class Words:
    to_words = re.compile(r"\w+").findall


class ThreePicks:
    """sumy would go on until it has ranked every sentence."""

    def _compute_ratings(self, sentences):
        self.left, self.ratings = [*sentences], dict.fromkeys(sentences, 0)
        self.wanted = max(len(sentences) - 3, 0)
        with suppress(StopIteration):
            super()._compute_ratings(sentences)
        return self.ratings

    def _find_index_of_best_sentence(self, *arguments):
        index = super()._find_index_of_best_sentence(*arguments)
        self.ratings[self.left.pop(index)] = 1
        if len(self.left) == self.wanted:
            raise StopIteration
        return index


class SumBasicOfThree(ThreePicks, SumBasicSummarizer):
    pass


class KLOfThree(ThreePicks, KLSummarizer):
    pass


def ours(system, articles):
    documents = Documents(pa.table({"words": tokenize(articles).to_arrow()}))
    model = system(system.Settings())
    return select_all(model.score(documents, 3), documents, model.settings)


def sumy(system, articles):
    summarizer, words = system(), Words()
    summarizer.stop_words = STOP_WORDS
    paragraphs = (Paragraph([Sentence(text, words) for text in article]) for article in articles)
    return [summarizer(ObjectDocumentModel([paragraph]), 3) for paragraph in paragraphs]


def summa_ranks(article):
    """Its own steps after splitting, on words made as for sumy."""
    words = ([w for w in Words.to_words(text.lower()) if w not in STOP_WORDS] for text in article)
    units = [*map(SyntacticUnit, article, map(" ".join, words))]
    graph = summa._build_graph([unit.token for unit in units if unit.token])
    summa._set_graph_edge_weights(graph)
    summa._remove_unreachable_nodes(graph)
    summa._add_scores_to_sentences(units, summa._pagerank(graph) if graph.nodes() else {})
    return sorted(units, key=lambda unit: -unit.score)[:3]


def compare(benchmark, real_articles, side, system, peer):
    articles = [sentences for sentences, _ in real_articles[::4]]
    if side == "ours":
        summaries = benchmark.pedantic(ours, (system, articles), rounds=20, warmup_rounds=1)
    elif side == "summa":
        summaries = benchmark.pedantic(lambda: [*map(summa_ranks, articles)], rounds=3)
    else:
        summaries = benchmark.pedantic(sumy, (peer, articles), rounds=3)
    assert list(map(len, summaries)) == [min(3, len(article)) for article in articles]


@pytest.mark.parametrize("stopping", [SumBasicOfThree, KLOfThree])
def test_stopping_early_keeps_sumys_summaries(real_articles, stopping):
    articles = [each for each, _ in real_articles[:20] if len({*each}) == len(each)]
    assert sumy(stopping, articles) == sumy(stopping.__bases__[1], articles)


sides = pytest.mark.parametrize("side", ["ours", "sumy"])


@sides
@pytest.mark.benchmark(group="lexrank")
def test_lexrank(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, LexRank, LexRankSummarizer)


@sides
@pytest.mark.benchmark(group="sumbasic")
def test_sumbasic(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, SumBasic, SumBasicOfThree)


@sides
@pytest.mark.benchmark(group="klsum")
def test_klsum(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, KLSum, KLOfThree)


@pytest.mark.parametrize("side", ["ours", "sumy", "summa"])
@pytest.mark.benchmark(group="textrank")
def test_textrank(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, TextRank, TextRankSummarizer)
