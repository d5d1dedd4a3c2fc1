"""The pieces of work that run in a fresh process: a training, and scoring documents."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from harness.core.documents import Documents
from harness.core.files import is_intact, seal, unseal, write_atomically
from harness.core.processes import rank
from harness.core.progress import Advance, Listener
from harness.core.system import Fit, Scores, System, Timing, checked_scores
from harness.core.tokens import offsets_of
from harness.data.split import Split
from harness.measure.cost import Cost
from harness.measure.meter import Meter
from harness.run.specs import Spec
from harness.store.checkpoint import Checkpoint, load
from harness.store.records import Training

_BATCH = 500


class Task(Protocol):
    @property
    def folder(self) -> Path | None:
        """Where its log goes."""

    def preload(self) -> None:
        """Import what it needs, once for all the processes that are forked afterwards."""

    def run(self, listener: Listener) -> Any: ...


@dataclass(frozen=True)
class SystemTask:
    spec: Spec
    seed: int

    def preload(self) -> None:
        """A plugin is left to the task's own process."""
        if not self.spec.entry.plugin and self.spec.cls.is_trained():
            import torch._dynamo  # optimizers do, which takes seconds

            with suppress(ImportError):
                import torch.utils.tensorboard  # noqa: F401


def train(system: System, job: Fit, plugin: str = "") -> Training:
    """`fit`, with the record and the seal that make what it stores a checkpoint."""
    if rank() == 0:
        shutil.rmtree(job.checkpoint, ignore_errors=True)
        job.checkpoint.mkdir(parents=True)
    with Meter(None if system.distributed else system.cuda()) as meter:
        training = system.fit(job)
        if not isinstance(training, Training):
            cost = meter.read(len(job.train))
            training = Training(corpus=job.corpus, documents=len(job.train), cost=cost)
    if rank() == 0:
        settings = system.settings.model_dump(mode="json")
        length = settings.get("label_sentences", job.length)
        settings["sentences"] = system.for_length(length).get("sentences", settings["sentences"])
        if "subwords" in system.needs:
            system.vocabulary.copy_to(job.checkpoint)
        facts = {"settings": settings, "blueprint": system.blueprint}
        Checkpoint(system=system.name, plugin=plugin, **facts).write(job.checkpoint)
    return training


@dataclass(frozen=True)
class TrainTask(SystemTask):
    corpus: str
    train: Split
    validation: Split
    folder: Path
    length: int
    shared: Path | None = None
    base: "TrainTask | Path | None" = None  # what it builds on: a training, or a checkpoint

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    def finished(self) -> Training | None:
        if not (is_intact(self.folder) and is_intact(self.checkpoint)):
            return None
        return Training.model_validate_json((self.folder / "training.json").read_bytes())

    def fit(self, listener: Listener) -> Fit:
        return Fit(
            self.train.open(),
            self.validation.open(),
            self.corpus,
            self.folder,
            listener,
            self.shared,
            self.train.profile,
            self.length,
            self.base.checkpoint if isinstance(self.base, TrainTask) else self.base,
        )

    def run(self, listener: Listener) -> Training:
        job, plugin = self.fit(listener), self.spec.entry.plugin
        if rank() == 0:
            unseal(self.folder)
        with self.spec.running(self.seed) as system:
            training = train(system, job, plugin.name if plugin else "")
        if rank() == 0:
            write_atomically(self.folder / "training.json", training.model_dump_json(indent=1))
            seal(self.folder)
            shutil.rmtree(job.snapshots, ignore_errors=True)
        return training


@dataclass(frozen=True)
class ProbeTask(SystemTask):
    training: TrainTask
    folder: None = None

    def run(self, listener: Listener) -> Timing | None:
        with self.spec.running(self.seed) as system:
            return system.probe(self.training.fit(listener))


class Scored(NamedTuple):
    scores: list[Scores]
    truncated: int
    cost: Cost


@dataclass(frozen=True)
class ScoreTask(SystemTask):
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

    def run(self, listener: Listener) -> None:
        unseal(self.folder)
        with self.spec.running(self.seed) as system:
            if self.checkpoint:
                load(system, self.checkpoint)
            if self.articles:
                system.read_corpus(self.articles.open().blind())
            documents = self.documents.open()
            scores, truncated, cost = self._score(
                system, documents if system.sees_references else documents.blind(), listener
            )
        np.save(self.folder / "scores.npy", np.concatenate(scores))
        record = {"truncated": truncated, "cost": cost.model_dump()}
        write_atomically(self.folder / "scoring.json", json.dumps(record, indent=1))
        seal(self.folder)

    def _score(self, system: System, documents: Documents, listener: Listener) -> Scored:
        system.score(documents.take([0]), self.picks)  # loading kernels is no part of the rate
        scores: list[Scores] = []
        with Meter(system.cuda()) as meter:
            for batch in documents.batches(_BATCH):
                scores += checked_scores(system, batch, self.picks)
                listener(Advance("scoring", len(scores), len(documents)))
            cost = meter.read(len(documents))
        cut = sum(int(system.truncated(batch).sum()) for batch in documents.batches(_BATCH))
        return Scored(scores, cut, cost)
