"""The first sentences of the article."""

from typing import Any

import numpy as np

from harness.core.documents import Documents
from harness.core.system import Scores, System


class Lead(System):
    fidelity = "faithful"

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return [-np.arange(count, dtype=float) for count in documents.sentence_counts]


class LeadThree(Lead):
    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        return {}
