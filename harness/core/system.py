"""The interface of a system: documents in, a score for each sentence out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.core.documents import Documents
from harness.core.progress import Listener, ignore
from harness.core.settings import USUAL_LENGTH, SystemSettings

if TYPE_CHECKING:
    from harness.data.vocabulary import Vocabulary
    from harness.store.records import Training

Scores = NDArray[np.floating[Any]]
Fidelity = Literal["faithful", "adapted", "from description", "ours", "unstated"]


@dataclass(frozen=True)
class Fit:
    """What a training is given."""

    train: Documents
    validation: Documents
    corpus: str
    folder: Path
    listener: Listener = ignore
    shared: Path | None = None  # for work that the trainings of one study can share
    profile: str = "rouge-score"  # that made the documents' words
    length: int = USUAL_LENGTH  # of the corpus's summaries, in sentences
    base: Path | None = None  # the checkpoint of the system that it `builds_on`

    @property
    def checkpoint(self) -> Path:
        """An empty folder, for all that `load` needs."""
        return self.folder / "checkpoint"

    @property
    def snapshots(self) -> Path:
        """A path for what an interrupted training resumes from. It is deleted at the end."""
        return self.folder / "snapshots"


class Timing(NamedTuple):
    training_seconds: float  # if it does not stop early
    scoring_seconds: float  # for one document
    checkpoint_bytes: int


class System:
    """Subclass this and write `score`; for a trained system, `fit` and `load` too."""

    name: str = ""
    """What it is called on the command line and in tables. A plugin sets its own."""
    version: ClassVar[int] = 1
    """Raised whenever a result changes. A plugin's source is watched instead."""
    Settings: ClassVar[type[SystemSettings]] = SystemSettings
    """Its settings, whose defaults are those of the `paper` scale."""
    scales: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What `demo` and `small` change."""

    fidelity: ClassVar[Fidelity] = "unstated"
    differences: ClassVar[str] = ""
    """What differs from the published method."""
    sentence_encoder: ClassVar[str] = ""
    document_encoder: ClassVar[str] = ""

    needs: ClassVar[tuple[str, ...]] = ("oracle",)
    """Added columns of `Documents`: "oracle", for `fit` alone, and "subwords"."""
    greedy: ClassVar[bool] = False
    """It picks one sentence after another, so its scores depend on `picks`."""
    seeded: ClassVar[bool] = False
    """Its result depends on the seed, as a trained system's is always taken to."""
    reads_corpus: ClassVar[bool] = False
    """It wants `read_corpus` called with the training articles, where there are any."""
    sees_references: ClassVar[bool] = False
    """`score` gets the references, so it is a bound and does not compete."""
    builds_on: ClassVar[str] = ""
    """Another trained system, whose checkpoint `fit` gets as `job.base`."""
    distributed: ClassVar[bool] = False
    """Under `torchrun`, every rank calls `fit`."""

    vocabulary: "Vocabulary"
    """The tokenizer, where it needs "subwords"."""
    blueprint: Mapping[str, Any] = {}
    """JSON values that `fit` leaves for the checkpoint's record, and that `load` finds again."""

    def __init__(self, settings: Any, seed: int = 0) -> None:
        self.settings = settings
        self.seed = seed

    def __init_subclass__(cls) -> None:
        """What is said of our system does not hold for a plugin that builds on it."""
        declarer = next(base for base in cls.__mro__ if "fidelity" in vars(base))
        if declarer.__module__.startswith("harness.") != cls.__module__.startswith("harness."):
            cls.fidelity, cls.differences = "unstated", vars(cls).get("differences", "")

    @classmethod
    def is_trained(cls) -> bool:
        return cls.fit is not System.fit

    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        """The settings that follow the corpus's summary length, unless it has its own."""
        fields = cls.Settings.model_fields
        names = fields.keys() & {"sentences", "label_sentences"}
        return {name: sentences for name in names if fields[name].default == USUAL_LENGTH}

    def download(self) -> None:
        """Get and check any pretrained files. It is not called for a checkpoint."""

    def resolve(self, explicit: Collection[str]) -> dict[str, Any]:
        """The values of the settings that the machine or those files decide, such as `auto`.

        `explicit` names the settings that the user gave.
        """
        return {}

    def identity(self) -> dict[str, Any]:
        """The content of pretrained files. In a key, it replaces the settings of the same names."""
        return {}

    def describe(self) -> dict[str, Any]:
        """What its row says that the class does not: fields of a `Description`."""
        return {}

    def read_corpus(self, articles: Documents) -> None:
        """Gather statistics from training articles, which come without references."""

    def fit(self, job: Fit) -> "Training | None":
        """Learn from `job.train`, and store the result in `job.checkpoint`."""
        raise NotImplementedError

    def probe(self, job: Fit) -> Timing | None:
        """Time a little of the training for `--dry-run`, and store nothing."""
        return None

    def load(self, checkpoint: Path) -> None:
        """Read what `fit` stored. This is another process, and the folder may have moved."""
        raise NotImplementedError

    def score(self, documents: Documents, picks: int) -> Sequence[ArrayLike]:
        """A score for each sentence of each document; `-inf` rules a sentence out.

        Every document has a sentence. A greedy system need rank only its first `picks`.
        """
        raise NotImplementedError

    def truncated(self, documents: Documents) -> NDArray[np.bool_]:
        """For each document, whether some of it goes unread."""
        return np.zeros(len(documents), bool)

    def cuda(self) -> Any:
        """`torch.cuda` where it runs on a GPU, so that the GPU's cost is measured too."""
        return None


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
