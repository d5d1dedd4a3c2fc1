"""The greedy extract closest to the reference: what the training labels can reach."""

from harness.data.documents import Documents
from harness.rouge import greedy_oracle
from harness.system import Scores, System, scores_from_picks


class Oracle(System):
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
