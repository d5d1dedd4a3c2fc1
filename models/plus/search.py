"""A local search for the extract with the best expected F1.

Greedy choice begins with a long sentence that says much, where two short ones would often say as
much in fewer words. So this adds, drops and swaps sentences, from each of several beginnings.

Shapes: d documents of at most s sentences, g n-grams.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.metrics.rouge.numbering import kernel, subroutine
from harness.models.plus.ngrams import Ngrams

_BEGINNINGS = 8
_LEAST_GAIN = 1e-9  # more than rounding, so that the search ends


class _Article(NamedTuple):
    """Its sentences' mentions lie in arrays that the whole batch shares."""

    starts: np.ndarray  # (sentences + 1,) into the mentions
    lengths: np.ndarray  # (sentences,)
    owners: np.ndarray  # each mention's n-gram
    repeats: np.ndarray
    expected: np.ndarray  # (g, k + 1): the hits from holding 0 to k copies
    held: np.ndarray  # (g,): the copies in the extract


def searched_gains(
    ngrams: Ngrams, chances: Tensor, reference_lengths: Tensor, padding: Tensor, picks: int
) -> Tensor:
    """(d, s): what a sentence adds to the rest of the best extract, less the cost of its words.

    Only that extract's sentences, of which there are at most `picks`, reach 0.
    """
    mentions = ngrams.mentions.owners[ngrams.by_cell], ngrams.repeats[ngrams.by_cell]
    tensors = (
        F.pad(ngrams.cell_starts, (0, 1), value=len(ngrams.by_cell)),
        ngrams.lengths.double(),
        *mentions,
        F.pad(chances.cumsum(1), (1, 0)).double(),
        reference_lengths.double(),
        (~padding).sum(1),
    )
    gains = _search_all(*(each.cpu().numpy() for each in tensors), picks)
    return torch.from_numpy(gains)


@kernel
def _search_all(
    starts: np.ndarray,
    lengths: np.ndarray,
    owners: np.ndarray,
    repeats: np.ndarray,
    expected: np.ndarray,
    references: np.ndarray,
    read: np.ndarray,
    picks: int,
) -> np.ndarray:
    gains, held = np.full(lengths.shape, -np.inf), np.zeros(len(expected), np.int64)
    for row, count in enumerate(read):
        own = starts[row * lengths.shape[1] :][: count + 1]
        article = _Article(own, lengths[row, :count], owners, repeats, expected, held)
        _search(article, references[row], picks, gains[row])
    return gains


@kernel
def _search(article: _Article, reference: float, picks: int, gains: np.ndarray) -> None:
    count = len(article.lengths)
    alone = np.array([_added(article, sentence) for sentence in range(count)])
    promise = alone / (article.lengths + reference / 4)
    best, price = np.zeros(count, np.bool_), -1.0
    for _ in range(min(_BEGINNINGS, count)):
        first = promise.argmax()
        promise[first] = -1
        chosen, ratio = _climb(article, first, alone, reference, picks)
        if ratio > price + _LEAST_GAIN:
            best, price = chosen, ratio
    _hold_all(article, best, 1)
    for sentence in range(count):
        _hold(article, sentence, -int(best[sentence]))
        gain = _added(article, sentence) - price * article.lengths[sentence]
        _hold(article, sentence, int(best[sentence]))
        # One that would pay but has no room still ranks above those that would not.
        gains[sentence] = max(gain, 0) if best[sentence] else min(gain, -_LEAST_GAIN)


@kernel
def _climb(
    article: _Article, first: int, alone: np.ndarray, reference: float, picks: int
) -> tuple[np.ndarray, float]:
    """An extract that no single change improves, and its hits over both texts' lengths."""
    lengths = article.lengths
    chosen = np.arange(len(lengths)) == first
    hits, words = alone[first], reference + lengths[first]
    _hold(article, first, 1)
    while True:
        ratio, members = hits / words, np.flatnonzero(chosen)
        move = -1, -1, hits, words  # what leaves, what enters, and the outcome
        for place in range(-1 if len(members) < picks else 0, len(members)):
            leaving, kept_hits, kept_words = -1, hits, words
            if place >= 0:
                leaving = members[place]
                _hold(article, leaving, -1)
                kept_hits, kept_words = hits - _added(article, leaving), words - lengths[leaving]
                if len(members) > 1 and _passes(kept_hits, kept_words, move):
                    move = leaving, -1, kept_hits, kept_words
            for entering in range(len(lengths)):
                # Company only takes hits away, so a sentence that does not pay alone never will.
                if not chosen[entering] and alone[entering] > ratio * lengths[entering]:
                    outcome = kept_hits + _added(article, entering), kept_words + lengths[entering]
                    if _passes(outcome[0], outcome[1], move):
                        move = leaving, entering, outcome[0], outcome[1]
            if place >= 0:
                _hold(article, leaving, 1)
            elif move[1] >= 0:
                break  # it fills up before it swaps, or all beginnings would end alike
        if max(move[0], move[1]) < 0:
            _hold_all(article, chosen, -1)
            return chosen, ratio
        for sentence, change in ((move[0], -1), (move[1], 1)):
            if sentence >= 0:
                chosen[sentence] = change > 0
                _hold(article, sentence, change)
        hits, words = move[2], move[3]


@subroutine
def _passes(hits: float, words: float, move: tuple[int, int, float, float]) -> bool:
    return hits / words > move[2] / move[3] + _LEAST_GAIN


@subroutine
def _added(article: _Article, sentence: int) -> float:
    """The expected hits that it adds to the extract."""
    expected, total = article.expected, 0.0
    most = expected.shape[1] - 1
    for mention in range(article.starts[sentence], article.starts[sentence + 1]):
        ngram = article.owners[mention]
        before = article.held[ngram]
        after = before + article.repeats[mention]
        total += expected[ngram, min(after, most)] - expected[ngram, min(before, most)]
    return total


@subroutine
def _hold(article: _Article, sentence: int, change: int) -> None:
    for mention in range(article.starts[sentence], article.starts[sentence + 1]):
        article.held[article.owners[mention]] += change * article.repeats[mention]


@subroutine
def _hold_all(article: _Article, chosen: np.ndarray, change: int) -> None:
    for sentence in np.flatnonzero(chosen):
        _hold(article, sentence, change)
