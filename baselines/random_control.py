"""Sentences drawn uniformly: the floor that any system must clear."""

import numpy as np
from xxhash import xxh3_64_intdigest

from harness.core.documents import Documents
from harness.core.system import Scores, System


class RandomControl(System):
    fidelity = "faithful"
    seeded = True

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return [
            np.random.default_rng(xxh3_64_intdigest(f"{self.seed} {name}".encode())).random(count)
            for name, count in zip(documents.ids, documents.sentence_counts, strict=True)
        ]
