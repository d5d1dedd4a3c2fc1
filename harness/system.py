"""The interface of a system: documents in, a score for each sentence out."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from harness.data.documents import Documents
from harness.settings import SystemSettings

Scores = NDArray[np.floating[Any]]
Fidelity = Literal["faithful", "adapted", "from description"]


class System:
    """Subclass this and write `score`."""

    Settings: ClassVar[type[SystemSettings]] = SystemSettings
    """Its settings, whose defaults are those of the `paper` scale."""
    scales: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What `demo` and `small` change."""

    fidelity: ClassVar[Fidelity] = "faithful"
    differences: ClassVar[str] = ""
    """What differs from the published method."""

    greedy: ClassVar[bool] = False
    """It picks one sentence after another, so its scores depend on `picks`."""
    seeded: ClassVar[bool] = False
    """Its result depends on the seed."""
    reads_corpus: ClassVar[bool] = False
    """It wants `read_corpus` called with the training articles, where there are any."""
    sees_references: ClassVar[bool] = False
    """Only the oracle does."""

    def __init__(self, settings: Any, seed: int = 0) -> None:
        self.settings = settings
        self.seed = seed

    def read_corpus(self, articles: Documents) -> None:
        """Gather statistics from training articles, which come without references."""

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        """A score for each sentence of each document; `-inf` rules a sentence out.

        Every document has a sentence. A greedy system need rank only its first `picks`.
        """
        raise NotImplementedError


def scores_from_picks(picks: Any, sentences: int) -> Scores:
    """The scores under which selection repeats a greedy system's picks, in their order."""
    scores = np.full(sentences, -np.inf)
    scores[picks] = -np.arange(len(picks))
    return scores
