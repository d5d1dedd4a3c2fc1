"""LexRank (Erkan and Radev 2004): PageRank over a graph of similar sentences."""

from itertools import pairwise

import numpy as np
from pydantic import Field

from harness.baselines.bags import Bags, bags_of
from harness.core.documents import Documents
from harness.core.settings import SystemSettings
from harness.core.system import Scores, System
from harness.metrics.rouge.numbering import Ints, kernel, subroutine, zeros

_CORPUS_BATCH = 1_000
_CONVERGED = 1e-10
_DECIMALS = 11  # Ranks that are equal but for rounding must tie, so that the earlier sentence wins.


class LexRankSettings(SystemSettings):
    threshold: float = Field(0.1, ge=0, lt=1)
    """Two sentences are linked if their cosine is above this."""
    continuous: bool = False
    """Link every pair by its cosine, with no threshold."""
    jump: float = Field(0.15, ge=0.01, le=1)
    """The probability that the walk jumps to any sentence."""
    keep_stop_words: bool = True
    """Leave it to IDF to discount function words."""


class LexRank(System):
    Settings = LexRankSettings
    reads_corpus = True
    fidelity = "adapted"
    differences = "centrality alone in one article, without MEAD's other features; stemmed words"

    def __init__(self, settings: LexRankSettings, seed: int = 0) -> None:
        super().__init__(settings, seed)
        self._articles = 0
        self._vocabulary: Ints = np.zeros(0, np.int64)  # sorted token ids
        self._frequencies: Ints = np.zeros(0, np.int64)  # how many articles have each

    def read_corpus(self, articles: Documents) -> None:
        known = frequencies = np.zeros(0, np.int64)
        for batch in articles.batches(_CORPUS_BATCH):
            ids, counts = np.unique(self._bags(batch).ids, return_counts=True)
            places, found = _find(known, ids)
            frequencies[places[found]] += counts[found]
            known = np.insert(known, places[~found], ids[~found])
            frequencies = np.insert(frequencies, places[~found], counts[~found])
        self._articles, self._vocabulary, self._frequencies = len(articles), known, frequencies

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        bags, settings = self._bags(documents), self.settings
        weights = bags.counts * self._idf(bags)[bags.terms]
        sentences = np.repeat(np.arange(len(bags.lengths)), np.diff(bags.starts))
        weights /= np.sqrt(np.bincount(sentences, weights**2))[sentences]
        ranks: Scores = np.zeros(len(bags.lengths))
        _rank_sentences(
            bags, weights, settings.threshold, settings.continuous, settings.jump, ranks
        )
        ranks = ranks.round(_DECIMALS)
        return [ranks[first:last] for first, last in pairwise(bags.document_starts.tolist())]

    def _bags(self, documents: Documents) -> Bags:
        return bags_of(documents.words, self.settings.keep_stop_words)

    def _idf(self, bags: Bags) -> Scores:
        """Of each term. The added 1 keeps it above 0, so a sentence always resembles itself."""
        if not self._articles:
            sentences = np.repeat(np.diff(bags.document_starts), np.diff(bags.term_starts))
            return np.log((sentences + 1) / np.bincount(bags.terms))
        places, found = _find(self._vocabulary, bags.ids)
        frequencies = np.ones(len(places))
        frequencies[found] = self._frequencies[places[found]]
        return np.log((self._articles + 1) / frequencies)


def _find(known: Ints, ids: Ints) -> tuple[Ints, np.ndarray]:
    """Where each id is or belongs among the sorted known ones, and whether it is there."""
    places = np.searchsorted(known, ids)
    found = places < len(known)
    found[found] = known[places[found]] == ids[found]
    return places, found


@kernel
def _rank_sentences(
    bags: Bags, weights: Scores, threshold: float, continuous: bool, jump: float, ranks: Scores
) -> None:
    row = np.zeros(len(bags.ids))  # one sentence's weights, by term
    for document in range(len(bags.document_starts) - 1):
        first, last = bags.document_starts[document], bags.document_starts[document + 1]
        size = last - first
        links = np.empty((size, size), np.float32)
        for one in range(first, last):
            for entry in range(bags.starts[one], bags.starts[one + 1]):
                row[bags.terms[entry]] = weights[entry]
            for other in range(first, one + 1):
                cosine = 0.0
                for entry in range(bags.starts[other], bags.starts[other + 1]):
                    cosine += row[bags.terms[entry]] * weights[entry]
                link = cosine if continuous else 1.0 if cosine > threshold else 0.0
                links[one - first, other - first] = links[other - first, one - first] = link
            for entry in range(bags.starts[one], bags.starts[one + 1]):
                row[bags.terms[entry]] = 0.0
        _walk(links, jump, ranks[first:last])


@subroutine
def _walk(links: Scores, jump: float, ranks: Scores) -> None:
    """Power iteration. From a sentence with no words, and so no links, the walk always jumps."""
    size = len(ranks)
    degrees, inflow = np.zeros(size), np.zeros(size)
    # A long document's rows are mostly 0, so each row's links move to its front.
    targets, counts = np.empty((size, size), np.int32), zeros(size)
    for one in range(size):
        ranks[one] = 1 / size
        for other in range(size):
            link = links[one, other]
            if link:
                targets[one, counts[one]], links[one, counts[one]] = other, link
                counts[one] += 1
                degrees[one] += link
    change = 1.0
    while change > _CONVERGED:
        jumping = 1.0
        for one in range(size):
            if degrees[one]:
                walking = (1 - jump) * ranks[one]
                jumping -= walking
                share = walking / degrees[one]
                for at in range(counts[one]):
                    inflow[targets[one, at]] += share * links[one, at]
        change = 0.0
        for one in range(size):
            rank = inflow[one] + jumping / size
            change += abs(rank - ranks[one])
            ranks[one], inflow[one] = rank, 0.0
