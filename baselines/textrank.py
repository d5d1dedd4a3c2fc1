"""TextRank (Mihalcea and Tarau 2004): PageRank over the words that sentences share."""

import numpy as np

from harness.baselines.bags import bags_of
from harness.baselines.centrality import WalkSettings, centrality
from harness.core.documents import Documents
from harness.core.system import Scores, System


class TextRankSettings(WalkSettings):
    keep_stop_words: bool = False
    """Count function words as well as content words."""


class TextRank(System):
    Settings = TextRankSettings
    fidelity = "adapted"
    differences = "a stop list in place of a part-of-speech filter; stemmed words"

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        bags = bags_of(documents.words, self.settings.keep_stop_words)
        sizes = np.log(np.maximum(bags.lengths, 1))
        return centrality(bags, np.ones(len(bags.terms)), self.settings.jump, sizes=sizes)
