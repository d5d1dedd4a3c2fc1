"""The pieces of work that run in a fresh process: a training, and scoring documents."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from harness.data.documents import Documents
from harness.data.split import Split
from harness.data.vocabulary import Vocabulary
from harness.files import is_intact, seal, unseal, write_atomically
from harness.measure.meter import Meter
from harness.plugins import load_class
from harness.processes import rank
from harness.progress import Advance, Listener
from harness.results import Cost, Training
from harness.system import SNAPSHOTS, Estimate, Fit, Scores, System, TrainedSystem, checked_scores
from harness.tokens import offsets_of

_BATCH = 500


class Task(Protocol):
    @property
    def folder(self) -> Path | None:
        """Where its log goes."""

    def preload(self) -> None:
        """Import what it needs, once for all the processes that are forked afterwards."""

    def run(self, listener: Listener) -> Any: ...


@dataclass(frozen=True)
class Recipe:
    """Enough to make a system in another process."""

    name: str
    location: str
    settings: dict[str, Any]  # without those of selection
    seed: int
    vocabulary: Path | None

    def preload(self) -> None:
        if issubclass(load_class(self.location), TrainedSystem):
            import torch._dynamo  # noqa: F401  (optimizers import it, which takes seconds)

    def make(self) -> Any:
        cls = load_class(self.location)
        system: Any = cls(cls.Settings(**self.settings), self.seed)
        system.name = self.name
        if self.vocabulary:
            system.vocabulary = Vocabulary(self.vocabulary)
        return system


@dataclass(frozen=True)
class TrainTask:
    recipe: Recipe
    corpus: str
    train: Split
    validation: Split
    folder: Path
    shared: Path | None = None

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    def finished(self) -> Training | None:
        if not (is_intact(self.folder) and is_intact(self.checkpoint)):
            return None
        return Training.model_validate_json((self.folder / "training.json").read_bytes())

    def preload(self) -> None:
        self.recipe.preload()

    def fit(self, listener: Listener) -> Fit:
        splits = self.train.open(), self.validation.open()
        return Fit(*splits, self.corpus, self.folder, listener, self.shared)

    def run(self, listener: Listener) -> Training:
        if rank() == 0:
            unseal(self.folder)
        training: Training = self.recipe.make().fit(self.fit(listener))
        if rank() == 0:
            write_atomically(self.folder / "training.json", training.model_dump_json(indent=1))
            seal(self.folder)
            shutil.rmtree(self.folder / SNAPSHOTS, ignore_errors=True)
        return training


@dataclass(frozen=True)
class ProbeTask:
    training: TrainTask
    folder: None = None

    def preload(self) -> None:
        self.training.preload()

    def run(self, listener: Listener) -> Estimate:
        return self.training.recipe.make().probe(self.training.fit(listener))


class Scored(NamedTuple):
    scores: list[Scores]
    truncated: int
    cost: Cost


@dataclass(frozen=True)
class ScoreTask:
    recipe: Recipe
    documents: Split
    picks: int
    checkpoint: Path | None
    articles: Split | None  # for a system that reads the training corpus
    folder: Path

    def result(self) -> Scored:
        record = json.loads((self.folder / "scoring.json").read_bytes())
        starts = offsets_of(self.documents.open().sentence_counts)
        scores = np.split(np.load(self.folder / "scores.npy"), starts[1:-1])
        return Scored(scores, record["truncated"], Cost(**record["cost"]))

    def preload(self) -> None:
        self.recipe.preload()

    def run(self, listener: Listener) -> None:
        unseal(self.folder)
        system: System = self.recipe.make()
        meter = Meter()
        if isinstance(system, TrainedSystem) and self.checkpoint:
            system.load(self.checkpoint)
            meter = system.meter()
        if self.articles:
            system.read_corpus(self.articles.open().blind())
        documents: Documents = self.documents.open()
        if not system.sees_references:
            documents = documents.blind()
        system.score(documents.take([0]), self.picks)  # loading kernels is no part of the rate
        scores: list[Scores] = []
        with meter:
            for batch in documents.batches(_BATCH):
                scores += checked_scores(system, batch, self.picks)
                listener(Advance("scoring", len(scores), len(documents)))
            cost = meter.read(len(documents))
        truncated = sum(map(system.truncated, documents.batches(_BATCH)))
        np.save(self.folder / "scores.npy", np.concatenate(scores))
        record = {"truncated": truncated, "cost": cost.model_dump()}
        write_atomically(self.folder / "scoring.json", json.dumps(record, indent=1))
        seal(self.folder)
