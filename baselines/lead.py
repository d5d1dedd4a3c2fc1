"""The first sentences of the article."""

from typing import Any

import numpy as np

from harness.data.documents import Documents
from harness.system import Scores, System


class Lead(System):
    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return [-np.arange(count, dtype=float) for count in documents.sentence_counts]


class LeadThree(Lead):
    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        return {}
