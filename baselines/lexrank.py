"""LexRank (Erkan and Radev 2004): PageRank over a graph of similar sentences."""

import numpy as np
from pydantic import Field

from harness.baselines.bags import Bags, bags_of
from harness.baselines.centrality import WEIGHTED, WalkSettings, centrality
from harness.core.documents import Documents
from harness.core.system import Scores, System
from harness.metrics.rouge.numbering import Ints

_CORPUS_BATCH = 1_000


class LexRankSettings(WalkSettings):
    threshold: float = Field(0.1, ge=0, lt=1)
    """Two sentences are linked if their cosine is above this."""
    continuous: bool = False
    """Link every pair by its cosine, with no threshold."""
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
        threshold = WEIGHTED if settings.continuous else settings.threshold
        return centrality(bags, weights, settings.jump, threshold)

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
