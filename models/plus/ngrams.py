"""Each document's distinct words and bigrams, and the sentences that mention them.

Shapes: d documents of at most s sentences, g n-grams, m mentions.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.core.tokens import Tokens, offsets_of, places_in
from harness.models.words.layout import Groups

FEATURES = 8
_MIXERS = 0x61C8864680B583EB, 0x2545F4914F6CDD1D  # odd, so products of hashes stay hashes


class Ngrams(NamedTuple):
    """A mention is an n-gram in one sentence, however often it stands there."""

    words: Tensor  # (g, 2): the hashes of its words; the second is 0 for a single word
    features: Tensor  # (g, FEATURES)
    totals: Tensor  # (g,): how often its document has it
    mentions: Groups  # by n-gram
    cells: Tensor  # (m,): its sentence's place in the flattened (d, s)
    repeats: Tensor  # (m,)
    places: Tensor  # (m,): where in the sentence it first stands
    lengths: Tensor  # (d, s), in words
    by_cell: Tensor  # (m,): the mentions in the order of their sentences
    cell_starts: Tensor  # (d x s,) into `by_cell`

    def sentence_sums(self, values: Tensor) -> Tensor:
        """(m, width) -> (d, s, width), in a fixed order, which `index_add` lacks on CUDA."""
        sums = F.embedding_bag(self.by_cell, values, self.cell_starts, mode="sum")
        return sums.unflatten(0, self.lengths.shape)


class _Occurrences(NamedTuple):
    """Sorted by key, and within a key in document order."""

    keys: np.ndarray  # the same for the same n-gram in the same document
    starts: np.ndarray  # into the tokens
    ends: np.ndarray  # its last word, likewise


def _occurrences(tokens: Tokens, kept: np.ndarray, bigrams: bool) -> _Occurrences:
    singles = np.flatnonzero(kept)
    seconds = np.flatnonzero(kept & (places_in(tokens.sentence_lengths) > 0) & bigrams)
    starts, ends = np.concatenate([singles, seconds - 1]), np.concatenate([singles, seconds])
    documents = np.repeat(np.arange(len(tokens)), tokens.document_lengths)
    keys = tokens.ids[ends] + (starts < ends) * tokens.ids[starts] * _MIXERS[0]
    keys += documents[starts] * _MIXERS[1]
    order = np.argsort(keys, kind="stable")
    return _Occurrences(keys[order], starts[order], ends[order])


def _runs(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal rows starts, and its length."""
    fresh = np.arange(len(columns[0])) == 0
    for column in columns:
        fresh[1:] |= column[1:] != column[:-1]
    firsts = np.flatnonzero(fresh)
    return firsts, np.diff(firsts, append=len(fresh))


def find_ngrams(words: Tokens, read: np.ndarray, bigrams: bool) -> tuple[Ngrams, np.ndarray]:
    """Those in each document's first `read` sentences, and their keys for `counts_in`."""
    ranks = places_in(words.sentence_counts)
    documents = np.repeat(np.arange(len(words)), words.sentence_counts)
    is_read, cells = ranks < read[documents], documents * read.max() + ranks
    lengths = np.zeros((len(words), read.max()), np.float32)
    lengths.flat[cells[is_read]] = words.sentence_lengths[is_read]

    sentence_of = np.repeat(np.arange(len(ranks)), words.sentence_lengths)
    keys, starts, ends = _occurrences(words, is_read[sentence_of], bigrams)
    sentences, places = sentence_of[starts], places_in(words.sentence_lengths)[starts]
    firsts, totals = _runs(keys)
    mentions, repeats = _runs(keys, sentences)
    _, spread = _runs(keys[mentions])

    word_totals = np.zeros(len(words.ids))
    word_totals[starts[starts == ends]] = np.repeat(totals, totals)[starts == ends]
    start, end, sentence = starts[firsts], ends[firsts], sentences[firsts]
    counted = [
        end - start,
        totals,
        spread,
        word_totals[start],
        word_totals[end],
        ranks[sentence],
        ranks[sentences[firsts + totals - 1]],
        lengths.sum(1)[documents[sentence]] / 500,
    ]
    cells = cells[sentences[mentions]]
    ngrams = Ngrams(
        words=torch.from_numpy(np.stack([words.ids[start], words.ids[end] * (end - start)], 1)),
        features=torch.from_numpy(np.log1p(np.stack(counted, 1), dtype=np.float32)),
        totals=torch.from_numpy(totals),
        mentions=Groups.of(spread),
        cells=torch.from_numpy(cells),
        repeats=torch.from_numpy(repeats),
        places=torch.from_numpy(places[mentions]),
        lengths=torch.from_numpy(lengths),
        by_cell=torch.from_numpy(np.argsort(cells, kind="stable")),
        cell_starts=torch.from_numpy(offsets_of(np.bincount(cells, minlength=lengths.size))[:-1]),
    )
    return ngrams, keys[firsts]


def word_places(ngrams: Ngrams) -> np.ndarray:
    """(m, 2): each mention's first and last word, as places among all the words that were read."""
    starts = offsets_of(ngrams.lengths.numpy().astype(np.int64).ravel())
    firsts = starts[ngrams.cells.numpy()] + ngrams.places.numpy()
    is_bigram = ngrams.words.numpy()[ngrams.mentions.owners.numpy(), 1] != 0
    return np.stack([firsts, firsts + is_bigram], 1)


def counts_in(references: Tokens, keys: np.ndarray) -> Tensor:
    """(g,): how often each n-gram stands in its document's reference."""
    known = _occurrences(references, np.ones(len(references.ids), bool), bigrams=True).keys
    return torch.from_numpy(np.searchsorted(known, keys, "right") - np.searchsorted(known, keys))
