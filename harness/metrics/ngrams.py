"""Metrics on ROUGE's words. Most rewrite the words, so that the one scorer counts them too."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from harness.core.metric import Metric, Sentences
from harness.core.settings import Settings
from harness.core.tokens import References, Tokens, offsets_of
from harness.metrics import rouge

Values = NDArray[np.float64]
_MIXER = 0x61C8864680B583EB  # odd, so that multiplying loses nothing
_RECALL, _F1 = 1, 2


def as_one_sentence(texts: Tokens) -> Tokens:
    starts = texts.sentence_starts[texts.document_starts]
    return Tokens(texts.ids, starts, np.arange(len(starts)))


def ngrams_of(texts: Tokens, size: int) -> Tokens:
    """The hash of each n-gram within a sentence, in the place of a word."""
    counts = np.maximum(texts.sentence_lengths - size + 1, 0)
    firsts = _openings(texts, counts)
    hashes = np.zeros(len(firsts), np.int64)
    for offset in range(size):
        hashes = (hashes ^ hashes >> 32 ^ texts.ids[firsts + offset]) * _MIXER
    return Tokens(hashes, offsets_of(counts), texts.document_starts)


def cut_to(texts: Tokens, lengths: NDArray[np.int64]) -> Tokens:
    ends = texts.sentence_starts[texts.document_starts[:-1]] + lengths
    room = np.repeat(ends, texts.sentence_counts) - texts.sentence_starts[:-1]
    kept = np.clip(room, 0, texts.sentence_lengths)
    return Tokens(texts.ids[_openings(texts, kept)], offsets_of(kept), texts.document_starts)


def _openings(texts: Tokens, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places of the first so many words of each sentence."""
    shifts = texts.sentence_starts[:-1] - offsets_of(counts)[:-1]
    return np.arange(counts.sum()) + np.repeat(shifts, counts)


class _Rouge(Metric):
    row: ClassVar[int] = 0  # of ROUGE-1, 2 and L

    def score(
        self,
        summaries: Sequence[Sentences],
        references: Sequence[Sequence[Sentences]],
        articles: Sequence[Sentences],
    ) -> Values:
        found = rouge.tokenize(summaries, self.profile)
        return 100 * self.compare(found, rouge.tokenize_references(references, self.profile))

    def compare(self, found: Tokens, wanted: References) -> Values:
        rewritten = References(self.rewrite(wanted.tokens), wanted.starts)
        return rouge.score(self.rewrite(found), rewritten, self.profile)[:, self.row, _F1]

    def rewrite(self, texts: Tokens) -> Tokens:
        return as_one_sentence(texts)


class PlainRougeL(_Rouge):
    row = 2


class Rouge3(_Rouge):
    size: ClassVar[int] = 3

    def rewrite(self, texts: Tokens) -> Tokens:
        return ngrams_of(as_one_sentence(texts), self.size)


class Rouge4(Rouge3):
    size = 4


class Rouge1AtLength(_Rouge):
    """Recall, of a summary that is cut to each reference's number of words."""

    def compare(self, found: Tokens, wanted: References) -> Values:
        owners = np.repeat(np.arange(len(wanted)), wanted.counts)
        repeated = Tokens.from_arrow(found.to_arrow().take(owners))
        cut = cut_to(repeated, wanted.tokens.document_lengths)
        recalls = rouge.score(cut, wanted.tokens, self.profile)[:, self.row, _RECALL]
        return np.maximum.reduceat(recalls, wanted.starts[:-1])


class Rouge2AtLength(Rouge1AtLength):
    row = 1


class RougeLAtLength(Rouge1AtLength):
    row = 2


class RedundancySettings(Settings):
    n: int = Field(3, ge=1, le=10)
    """The words in an n-gram."""


class Redundancy(Metric):
    """The share of a summary's n-grams that repeat an earlier one."""

    Settings = RedundancySettings
    lower_is_better = True

    def score(
        self,
        summaries: Sequence[Sentences],
        references: Sequence[Sequence[Sentences]],
        articles: Sequence[Sentences],
    ) -> Values:
        grams = as_one_sentence(ngrams_of(rouge.tokenize(summaries, self.profile), self.settings.n))
        repeats = [len(each) - len(set(each.tolist())) for (each,) in grams]
        return 100 * np.array(repeats) / np.maximum(grams.document_lengths, 1)
