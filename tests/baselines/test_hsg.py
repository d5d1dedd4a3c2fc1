import math
from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from harness.baselines.hsg import GraphAttention, graph_of
from harness.core.tokens import Tokens
from tests.baselines.trained import documents_of, system_of

STOP_IDS = np.array([0, 1])


def random_articles(seed):
    rng = np.random.default_rng(seed)
    return [
        [rng.integers(0, 40, rng.integers(1, 12)).tolist() for _ in range(n)] for n in (9, 1, 5)
    ]


def tf_idf(article):
    bags = [Counter(word for word in sentence if word not in STOP_IDS) for sentence in article]
    spread = Counter(word for bag in bags for word in bag)
    for index, bag in enumerate(bags):
        raw = {w: n * (1 + math.log((1 + len(bags)) / (1 + spread[w]))) for w, n in bag.items()}
        yield from ((index, word, each / math.hypot(*raw.values())) for word, each in raw.items())


def triples(edges):
    columns = edges.targets.owners, edges.sources, edges.bins
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_edges_join_content_words_to_their_sentences_by_tf_idf(seed):
    articles = random_articles(seed)
    graph = graph_of(Tokens.from_lists(articles), STOP_IDS, dropped=0)
    expected = [
        (first + index, word, round(9 * weight))
        for first, article in zip((0, 9, 10), articles, strict=True)
        for index, word, weight in tf_idf(article)
    ]
    edges = triples(graph.to_sentences)
    assert sorted((s, graph.word_ids[node].item(), b) for s, node, b in edges) == sorted(expected)
    assert triples(graph.to_words) == sorted((node, s, b) for s, node, b in edges)
    assert len(graph.word_ids) == sum(len({w for _, w, _ in tf_idf(each)}) for each in articles)


def test_the_lowest_words_get_no_node():
    [article, *_] = random_articles(0)
    totals = Counter()
    for _, word, weight in tf_idf(article):
        totals[word] += weight
    kept = graph_of(Tokens.from_lists([article]), STOP_IDS, dropped=0.3).word_ids.tolist()
    expected = sorted(totals.values())[int(0.3 * len(totals)) :]
    assert sorted(totals[word] for word in kept) == pytest.approx(expected)


def test_stop_words_and_punctuation_get_no_node(tiny_encoder):
    system = system_of("hsg", tiny_encoder)
    rows = [{"article": ["The w1 of a w2.", "And w1, too."], "highlights": ["w1"]}]
    ids = system.network.collate(documents_of(system, rows)).word_ids.tolist()
    assert sorted(map(system.vocabulary.tokenizer.id_to_token, ids)) == ["w1", "w2"]


def test_attention_along_edges_equals_masked_dense_attention():
    graph = graph_of(Tokens.from_lists([[[2, 3, 3], [1], [3, 4, 5, 6]]]), STOP_IDS, dropped=0)
    torch.manual_seed(0)
    layer = GraphAttention(7, 6, heads=2, ffn=5, dropout=0)
    sentences, words, bins = torch.randn(3, 6), torch.randn(5, 7), torch.randn(10, 50)
    scores = torch.full((3, 5, 2), -torch.inf)
    for sentence, word, level in triples(graph.to_sentences):
        ends = layer.from_target(sentences[sentence]) + layer.from_source(words[word])
        scores[sentence, word] = F.leaky_relu(ends + layer.from_edge(bins[level]))
    messages = layer.message(words).view(5, 2, 3)
    heard = torch.einsum("swh,whd->shd", scores.softmax(1).nan_to_num(), messages)
    x = sentences + F.elu(heard.flatten(1))
    expected = layer.norm(x + layer.ffn(x))
    torch.testing.assert_close(layer(sentences, words, graph.to_sentences, bins), expected)
