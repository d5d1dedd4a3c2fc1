"""A trained system with no torch: it learns how often each word is in the oracle's sentences."""

import json
from collections import Counter
from math import log

from pydantic import Field

import harness


class WordOddsSettings(harness.SystemSettings):
    smoothing: float = Field(5.0, gt=0)
    """Mentions that each word is taken to have had already."""
    lead_bias: float = 0.05
    """What a sentence loses for each one before it."""


class WordOdds(harness.System):
    name = "word-odds"
    Settings = WordOddsSettings
    fidelity = "ours"

    def fit(self, job):
        seen, chosen = Counter(), Counter()
        for batch in job.train.batches(1000):
            for sentences, oracle in zip(batch.words, batch.oracle, strict=True):
                for index, words in enumerate(sentences):
                    seen.update(words.tolist())
                    chosen.update(words.tolist() if index in oracle else [])
        prior = self.settings.smoothing * chosen.total() / seen.total()
        rates = {w: (chosen[w] + prior) / (n + self.settings.smoothing) for w, n in seen.items()}
        odds = [(w, log(rate * self.settings.smoothing / prior)) for w, rate in rates.items()]
        (job.checkpoint / "odds.json").write_text(json.dumps(odds))

    def load(self, checkpoint):
        self.odds = dict(json.loads((checkpoint / "odds.json").read_text()))

    def score(self, documents, picks):
        return [[*map(self.merit, range(len(each)), each)] for each in documents.words]

    def merit(self, index, words):
        mean = sum(self.odds.get(word, 0) for word in words.tolist()) / max(len(words), 1)
        return mean - self.settings.lead_bias * index
