"""SumBasic (Nenkova and Vanderwende 2005): frequent words first, discounted once they are said."""

from harness.baselines.bags import TIE, Bags, WordCountSystem
from harness.core.system import Scores
from harness.metrics.rouge.numbering import Ints, kernel


class SumBasic(WordCountSystem):
    def choose(self, bags: Bags, chosen: Ints) -> None:
        _pick_sentences(bags, bags.probabilities, bags.lengths.copy(), chosen)


@kernel
def _pick_sentences(bags: Bags, probabilities: Scores, lengths: Ints, chosen: Ints) -> None:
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
