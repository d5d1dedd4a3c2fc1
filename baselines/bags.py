"""Sentences as bags of words, for the systems that count words."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from harness.core.documents import Documents
from harness.core.settings import SystemSettings
from harness.core.system import Scores, System
from harness.core.tokens import Tokens
from harness.data.stop_words import stop_ids
from harness.metrics.rouge.numbering import (
    Ints,
    arrays_of,
    enter,
    frozen,
    kernel,
    look_up,
    new_table,
    zeros,
)

TIE = 1e-12
"""Two sums this close, relatively, differ only by the order in which they were added up."""


class Bags(NamedTuple):
    """A sparse matrix of sentences by terms. A term is a word of one document: none is shared."""

    document_starts: Ints  # (documents + 1,) into `starts`
    starts: Ints  # (sentences + 1,) into `terms` and `counts`
    terms: Ints
    counts: Ints
    lengths: Ints  # (sentences,) the sum of its counts
    term_starts: Ints  # (documents + 1,) into `ids` and `totals`
    ids: Ints  # (terms,) its token id
    totals: Ints  # (terms,) its count in the document

    @property
    def probabilities(self) -> Scores:
        """Each term's share of its document's words."""
        running = np.concatenate([[0], np.cumsum(self.totals)])
        words = np.diff(running[self.term_starts])
        return self.totals / np.repeat(words, np.diff(self.term_starts))


def bags_of(words: Tokens, keep_stop_words: bool) -> Bags:
    ids, sentence_starts, document_starts = arrays_of(words)
    starts, term_starts = np.zeros_like(sentence_starts), np.zeros_like(document_starts)
    terms, counts, term_ids, totals = np.zeros((4, len(ids)), np.int64)
    lengths = np.zeros(len(starts) - 1, np.int64)
    bags = Bags(document_starts, starts, terms, counts, lengths, term_starts, term_ids, totals)
    _fill(bags, ids, sentence_starts, frozen([] if keep_stop_words else [*stop_ids()]))
    return bags._replace(
        terms=terms[: starts[-1]],
        counts=counts[: starts[-1]],
        ids=term_ids[: term_starts[-1]],
        totals=totals[: term_starts[-1]],
    )


class WordCountSettings(SystemSettings):
    keep_stop_words: bool = False
    """Count function words as well as content words."""


class WordCountSystem(System):
    """Picks sentences one by one from word counts. Those with empty bags make up a shortfall."""

    Settings = WordCountSettings
    greedy = True
    fidelity = "adapted"
    differences = "one article and a sentence count, not a cluster and a word budget; stemmed words"

    def choose(self, bags: Bags, chosen: Ints) -> None:
        """Write each document's picks over its row of -1."""
        raise NotImplementedError

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        bags = bags_of(documents.words, self.settings.keep_stop_words)
        chosen = np.full((len(documents), picks), -1, np.int64)
        self.choose(bags, chosen)
        spans = [*pairwise(bags.document_starts.tolist())]
        for short in np.flatnonzero(chosen[:, -1] < 0):
            row, (first, last) = chosen[short], spans[short]
            empty = np.flatnonzero(bags.lengths[first:last] == 0)
            filled = np.concatenate([row[row >= 0], empty])[:picks]
            row[: len(filled)] = filled
        # Under these scores, selection repeats the picks in their order.
        scores = np.full(len(bags.lengths), -np.inf)
        owners, turns = np.nonzero(chosen >= 0)
        scores[bags.document_starts[owners] + chosen[owners, turns]] = -turns
        return [scores[first:last] for first, last in spans]


@kernel
def _fill(bags: Bags, ids: Ints, sentence_starts: Ints, ignored: Ints) -> None:
    ignored_table = new_table(8 * len(ignored))  # Sparse, so that a look-up is one probe.
    for at in range(len(ignored)):
        enter(ignored_table, ignored[at])
    entries = 0
    for document in range(len(bags.document_starts) - 1):
        first, last = bags.document_starts[document], bags.document_starts[document + 1]
        words, offset = sentence_starts[last] - sentence_starts[first], bags.term_starts[document]
        table = new_table(words)
        kept = zeros(words)
        latest_entry = zeros(words)  # of each term, plus 1
        for sentence in range(first, last):
            count = 0
            for at in range(sentence_starts[sentence], sentence_starts[sentence + 1]):
                kept[count] = ids[at]
                count += not look_up(ignored_table, ids[at])  # a branch would be mispredicted
            for at in range(count):
                own = enter(table, kept[at]) - 1
                if latest_entry[own] <= bags.starts[sentence]:
                    bags.terms[entries] = offset + own
                    entries += 1
                    latest_entry[own] = entries
                bags.counts[latest_entry[own] - 1] += 1
                bags.ids[offset + own] = kept[at]
                bags.totals[offset + own] += 1
            bags.lengths[sentence] = count
            bags.starts[sentence + 1] = entries
        bags.term_starts[document + 1] = bags.term_starts[document] + table[-1]
