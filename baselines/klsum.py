"""KLSum (Haghighi and Vanderwende 2009): the summary whose words are spread like the article's."""

from math import log

import numpy as np
from pydantic import Field

from harness.baselines.bags import TIE, Bags, WordCountSettings, WordCountSystem
from harness.core.system import Scores
from harness.metrics.rouge.numbering import Ints, kernel, zeros


class KLSumSettings(WordCountSettings):
    smoothing: float = Field(1.0, ge=1e-9, le=1e3)
    """Added to the summary's count of each of the article's words."""


class KLSum(WordCountSystem):
    Settings = KLSumSettings

    def choose(self, bags: Bags, chosen: Ints) -> None:
        _pick_sentences(bags, bags.probabilities, self.settings.smoothing, chosen)


@kernel
def _pick_sentences(bags: Bags, probabilities: Scores, smoothing: float, chosen: Ints) -> None:
    """Greedily lowers KL(article || summary).

    With smoothed counts c, it is log(sum(c)) - sum(p log c) and a constant, so a sentence changes
    only the first term and those of its own words.
    """
    said, taken = zeros(len(probabilities)), zeros(len(bags.lengths))
    for document in range(len(chosen)):
        first, last = bags.document_starts[document], bags.document_starts[document + 1]
        mass = smoothing * (bags.term_starts[document + 1] - bags.term_starts[document])
        for pick in range(chosen.shape[1]):
            best, least = -1, np.inf
            for sentence in range(first, last):
                if taken[sentence] or bags.lengths[sentence] == 0:
                    continue
                change = log(1 + bags.lengths[sentence] / mass)
                for entry in range(bags.starts[sentence], bags.starts[sentence + 1]):
                    term = bags.terms[entry]
                    growth = 1 + bags.counts[entry] / (said[term] + smoothing)
                    change -= probabilities[term] * log(growth)
                if change < least - TIE:
                    best, least = sentence, change
            if best < 0:
                break
            chosen[document, pick], taken[best] = best - first, 1
            mass += bags.lengths[best]
            for entry in range(bags.starts[best], bags.starts[best + 1]):
                said[bags.terms[entry]] += bags.counts[entry]
