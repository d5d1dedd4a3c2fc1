"""The greedy extract closest to the reference: what the training labels can reach."""

from harness.core.documents import Documents
from harness.core.system import Scores, System, scores_from_picks
from harness.metrics.rouge import greedy_oracle


class Oracle(System):
    fidelity = "faithful"
    greedy = True
    sees_references = True

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        chosen = greedy_oracle(documents.words, documents.reference_words, picks)
        # An article that shares no word with its reference still gets a summary.
        chosen[chosen[:, 0] < 0, 0] = 0
        return [
            scores_from_picks(row[row >= 0], count)
            for row, count in zip(chosen, documents.sentence_counts, strict=True)
        ]
