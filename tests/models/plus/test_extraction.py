"""N-grams and the expected-ROUGE extract, each against a plain reference."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
import torch

from harness.core.selection import select
from harness.core.settings import SystemSettings
from harness.core.tokens import Tokens
from harness.models.plus.extraction import net_gains
from harness.models.plus.ngrams import counts_in, find_ngrams
from harness.models.plus.search import searched_gains

pytestmark = pytest.mark.parametrize("seed", range(15))
RULE = SystemSettings(sentences=8, least_score=0)


def texts(rng, hashes, counts):
    return [[rng.choice(hashes, rng.integers(0, 9)).tolist() for _ in range(n)] for n in counts]


def random_case(seed):
    rng = np.random.default_rng(seed)
    hashes = rng.integers(-(2**63), 2**63, 25)
    counts = rng.integers(1, 9, 4)
    return texts(rng, hashes, counts), texts(rng, hashes, [3] * 4), rng.integers(1, counts + 1)


def counted(sentences):
    return Counter(
        ngram for words in sentences for ngram in (*((w, 0) for w in words), *pairwise(words))
    )


def test_mentions_and_reference_counts_are_those_of_a_counter(seed):
    articles, references, read = random_case(seed)
    ngrams, keys = find_ngrams(Tokens.from_lists(articles), read, bigrams=True)
    in_reference = counts_in(Tokens.from_lists(references), keys).tolist()
    words, totals = ngrams.words.tolist(), ngrams.totals.tolist()
    found = [
        (*divmod(cell, read.max()), tuple(words[g]), repeats, totals[g], in_reference[g])
        for g, cell, repeats in zip(
            ngrams.mentions.owners, ngrams.cells.tolist(), ngrams.repeats.tolist(), strict=True
        )
    ]
    expected = [
        (d, s, ngram, repeats, counted(article[: read[d]])[ngram], counted(references[d])[ngram])
        for d, article in enumerate(articles)
        for s, sentence in enumerate(article[: read[d]])
        for ngram, repeats in counted([sentence]).items()
    ]
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize(
    ("extract", "most", "share"),
    [(net_gains, 8, 0.93), (searched_gains, 8, 0.995), (searched_gains, 2, 0.995)],
)
def test_with_the_reference_known_the_extract_is_near_the_best_of_all(seed, extract, most, share):
    articles, references, _ = random_case(seed)
    tokens, known = Tokens.from_lists(articles), Tokens.from_lists(references)
    counts = tokens.sentence_counts
    ngrams, keys = find_ngrams(tokens, counts, bigrams=True)
    chances = (torch.arange(9) < counts_in(known, keys)[:, None]).float()
    padding = torch.from_numpy(np.arange(counts.max()) >= counts[:, None])
    lengths = torch.tensor(known.document_lengths).float()
    gains = extract(ngrams, chances, lengths, padding, most)
    assert (gains.isfinite() == ~padding).all()

    def f1(d, extract):
        sentences = [articles[d][index] for index in extract]
        hits = (counted(sentences) & counted(references[d])).total()
        return hits / (sum(map(len, sentences)) + known.document_lengths[d])

    chosen = [select(row.numpy(), [], RULE) for row in gains]
    assert max(map(len, chosen)) <= most
    ours = [f1(d, each) for d, each in enumerate(chosen)]
    best = [
        max(f1(d, each) for size in range(1, most + 1) for each in combinations(range(n), size))
        for d, n in enumerate(counts)
    ]
    assert sum(ours) > share * sum(best)


def test_a_repeated_sentence_is_worth_taking_once(seed):
    rng = np.random.default_rng(seed)
    first, second, filler = rng.integers(1, 2**62, (3, 6)).tolist()
    tokens = Tokens.from_lists([[filler, first, first, second]])
    ngrams, keys = find_ngrams(tokens, np.array([4]), bigrams=True)
    chances = (
        torch.arange(4) < counts_in(Tokens.from_lists([[first, second]]), keys)[:, None]
    ) * 0.9

    def gains(**parts):
        padding = torch.zeros(1, 4, dtype=bool)
        return net_gains(ngrams, chances, torch.tensor([12.0]), padding, 8, **parts)[0].numpy()

    assert select(gains(), [], RULE) == [1, 3]
    searched = searched_gains(ngrams, chances, torch.tensor([12.0]), torch.zeros(1, 4) > 0, 8)
    assert select(searched[0].numpy(), [], RULE) == [1, 3]
    assert select(gains(sequential=False), [], RULE) == [1, 2, 3]
    hits = 0.9 * (6 + 5)  # words and bigrams
    assert gains(priced=False) == pytest.approx([0, hits, 0, hits])
