"""LexRank, SumBasic and KLSum against sumy, both from sentences to chosen sentences.

sumy's methods differ in detail, so the summaries are not compared. It gets its quickest set-up: a
regular expression for words, and no stemmer. Ours tokenizes and stems afresh in each round.
"""

import re

import pyarrow as pa
import pytest
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.summarizers.kl import KLSummarizer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.sum_basic import SumBasicSummarizer

from harness.baselines.klsum import KLSum
from harness.baselines.lexrank import LexRank
from harness.baselines.sumbasic import SumBasic
from harness.core.documents import Documents
from harness.core.selection import select_all
from harness.data.stop_words import STOP_WORDS
from harness.metrics.rouge import tokenize


class Words:
    to_words = re.compile(r"\w+").findall


def ours(system, articles):
    documents = Documents(pa.table({"words": tokenize(articles).to_arrow()}))
    model = system(system.Settings())
    return select_all(model.score(documents, 3), documents, model.settings)


def sumy(system, articles):
    summarizer, words = system(), Words()
    summarizer.stop_words = STOP_WORDS
    paragraphs = (Paragraph([Sentence(text, words) for text in article]) for article in articles)
    return [summarizer(ObjectDocumentModel([paragraph]), 3) for paragraph in paragraphs]


def compare(benchmark, real_articles, side, system, peer):
    articles = [sentences for sentences, _ in real_articles[::4]]
    if side == "ours":
        summaries = benchmark.pedantic(ours, (system, articles), rounds=20, warmup_rounds=1)
    else:
        rounds = 1 if peer is KLSummarizer else 3
        summaries = benchmark.pedantic(sumy, (peer, articles), rounds=rounds)
    assert list(map(len, summaries)) == [min(3, len(article)) for article in articles]


sides = pytest.mark.parametrize("side", ["ours", "sumy"])


@sides
@pytest.mark.benchmark(group="lexrank")
def test_lexrank(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, LexRank, LexRankSummarizer)


@sides
@pytest.mark.benchmark(group="sumbasic")
def test_sumbasic(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, SumBasic, SumBasicSummarizer)


@sides
@pytest.mark.benchmark(group="klsum")
def test_klsum(benchmark, real_articles, side):
    compare(benchmark, real_articles, side, KLSum, KLSummarizer)
