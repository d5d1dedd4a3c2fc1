"""SumBasic (Nenkova and Vanderwende 2005): frequent words first, discounted once they are said."""

import numpy as np

from baselines.bags import TIE, Bags, bags_of, greedy_scores
from harness.data.documents import Documents
from harness.rouge.numbering import Ints, kernel
from harness.settings import SystemSettings
from harness.system import Scores, System


class SumBasicSettings(SystemSettings):
    keep_stop_words: bool = False
    """Count function words as well as content words."""


class SumBasic(System):
    Settings = SumBasicSettings
    greedy = True
    fidelity = "adapted"
    differences = "one article and a sentence count, not a cluster and a word budget; stemmed words"

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        bags = bags_of(documents.words, self.settings.keep_stop_words)
        chosen = np.full((len(documents), picks), -1, np.int64)
        _choose(bags, bags.probabilities, bags.lengths.copy(), chosen)
        return greedy_scores(bags, chosen)


@kernel
def _choose(bags: Bags, probabilities: Scores, lengths: Ints, chosen: Ints) -> None:
    """A sentence's length is set to 0 once it is chosen."""
    for document in range(len(chosen)):
        first, last = bags.document_starts[document], bags.document_starts[document + 1]
        for pick in range(chosen.shape[1]):
            # The best mean among the sentences that hold the most probable word still on offer.
            best, best_peak, best_mean = -1, -1.0, -1.0
            for sentence in range(first, last):
                if lengths[sentence] == 0:
                    continue
                peak = mean = 0.0
                for entry in range(bags.starts[sentence], bags.starts[sentence + 1]):
                    probability = probabilities[bags.terms[entry]]
                    peak = probability if probability > peak else peak
                    mean += probability * bags.counts[entry]
                mean /= lengths[sentence]
                if peak > best_peak * (1 + TIE) or (
                    peak >= best_peak * (1 - TIE) and mean > best_mean * (1 + TIE)
                ):
                    best, best_peak, best_mean = sentence, peak, mean
            if best < 0:
                break
            chosen[document, pick], lengths[best] = best - first, 0
            for entry in range(bags.starts[best], bags.starts[best + 1]):
                probabilities[bags.terms[entry]] *= probabilities[bags.terms[entry]]
