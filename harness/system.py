"""The interface of a system: documents in, a score for each sentence out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.data.documents import Documents
from harness.data.vocabulary import Vocabulary
from harness.measure.meter import Meter
from harness.progress import Listener, ignore
from harness.results import Training
from harness.settings import SystemSettings

Scores = NDArray[np.floating[Any]]
SNAPSHOTS = "snapshots"  # in `Fit.folder`: what a training needs only until it has finished
Fidelity = Literal["faithful", "adapted", "from description", "ours"]


class System:
    """Subclass this and write `score`."""

    name: str = ""
    """What it is called on the command line and in tables. A plugin sets its own."""
    Settings: ClassVar[type[SystemSettings]] = SystemSettings
    """Its settings, whose defaults are those of the `paper` scale."""
    scales: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What `demo` and `small` change."""

    fidelity: ClassVar[Fidelity] = "faithful"
    differences: ClassVar[str] = ""
    """What differs from the published method."""
    sentence_encoder: ClassVar[str] = ""
    document_encoder: ClassVar[str] = ""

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

    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        """The settings that follow the corpus's summary length, unless it has its own."""
        fields = cls.Settings.model_fields
        usual = SystemSettings().sentences
        names = fields.keys() & {"sentences", "label_sentences"}
        return {name: sentences for name in names if fields[name].default == usual}

    def read_corpus(self, articles: Documents) -> None:
        """Gather statistics from training articles, which come without references."""

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        """A score for each sentence of each document; `-inf` rules a sentence out.

        Every document has a sentence. A greedy system need rank only its first `picks`.
        """
        raise NotImplementedError

    def truncated(self, documents: Documents) -> int:
        """How many of these documents it cannot read whole."""
        return 0


@dataclass(frozen=True)
class Fit:
    """What a training is given."""

    train: Documents
    validation: Documents
    corpus: str
    folder: Path  # for its checkpoints
    listener: Listener = ignore
    shared: Path | None = None  # for work that the trainings of one study can share


class Estimate(NamedTuple):
    training_seconds: float  # if it does not stop early
    scoring_seconds: float  # for one document
    checkpoint_bytes: int


class TrainedSystem(System):
    """A system with weights, which `fit` leaves in a checkpoint folder and `load` reads."""

    seeded = True
    vocabulary: Vocabulary
    """The tokenizer that makes `Documents.subwords`."""
    extended = False
    """Its encoder was pretrained on shorter inputs than it is given."""

    def fetch(self) -> dict[str, Any]:
        """Get the pretrained files, set `vocabulary`, and settle what the hardware decides.

        The result names whatever decides a training, and overrides settings of the same name.
        """
        raise NotImplementedError

    def fit(self, job: Fit) -> Training:
        raise NotImplementedError

    def probe(self, job: Fit) -> Estimate:
        """Time a few steps, and store nothing."""
        raise NotImplementedError

    def load(self, checkpoint: Path) -> None:
        raise NotImplementedError

    def meter(self) -> Meter:
        """One that also watches the device that the system runs on."""
        raise NotImplementedError


def checked_scores(system: System, documents: Documents, picks: int) -> list[Scores]:
    scores: list[Scores] = [np.asarray(each, np.float64) for each in system.score(documents, picks)]
    if [each.shape for each in scores] != [(count,) for count in documents.sentence_counts]:
        raise ValueError(f"{system.name} must return one score for each sentence of each document")
    if np.isnan(np.concatenate(scores)).any():
        raise ValueError(f"{system.name} returned a score that is NaN")
    return scores


def scores_from_picks(picks: Any, sentences: int) -> Scores:
    """The scores under which selection repeats a greedy system's picks, in their order."""
    scores = np.full(sentences, -np.inf)
    scores[picks] = -np.arange(len(picks))
    return scores
