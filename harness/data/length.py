"""How many sentences a corpus's summaries have."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from harness.core.documents import Documents
from harness.core.settings import LONGEST, USUAL_LENGTH
from harness.metrics import rouge

_SAMPLED = 1_000


class Length(NamedTuple):
    sentences: int
    reason: str


CONVENTION = Length(USUAL_LENGTH, "CNN/DailyMail's convention")


def from_validation(documents: Documents) -> Length:
    """The oracle stops where no sentence adds to its ROUGE, so its length favours no system."""
    sample = documents.take(
        np.sort(np.random.default_rng(0).permutation(len(documents))[:_SAMPLED])
    )
    picks = rouge.greedy_oracle(sample.words, sample.reference_words, LONGEST)
    return Length(_whole((picks >= 0).sum(1).mean()), "the oracle's mean on validation")


def from_references(documents: Documents) -> Length:
    counts = (batch.reference_words.tokens.sentence_counts for batch in documents.batches(_SAMPLED))
    return Length(_whole(fmean(np.concatenate([*counts]))), "the references' mean")


def _whole(mean: float) -> int:
    return min(max(int(mean + 0.5), 1), LONGEST)
