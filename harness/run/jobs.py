"""A job is one system with one seed and at most one training, and all the cells that share it."""

import inspect
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from harness.data.corpus import Corpus
from harness.data.sources import SPLITS, SplitName
from harness.data.split import Split
from harness.data.vocabulary import Vocabulary
from harness.digest import digest, source_digest
from harness.errors import InputError
from harness.files import seal_digest
from harness.measure.machine import hardware_name
from harness.progress import Listener
from harness.run.contenders import Contender
from harness.run.tasks import Recipe, ScoreTask, TrainTask
from harness.settings import SystemSettings
from harness.system import TrainedSystem

_SELECTION = set(SystemSettings.model_fields)


@dataclass
class Job:
    recipe: Recipe
    key: str
    cells: Path  # the run folder's `cells`
    greedy: bool
    training: TrainTask | None
    checkpoint: Path | None
    articles: Split | None
    test: Split | None = None
    validation: Split | None = None  # where a summary length is chosen on it
    corpora: list[str] = field(default_factory=list)
    contenders: list[Contender] = field(default_factory=list)

    @property
    def title(self) -> str:
        corpus = self.training.corpus if self.training else "combined"
        return (
            self.contenders[0].name
            + ("" if corpus == "combined" else f" on {corpus}")
            + (f", seed {self.recipe.seed}" if self.recipe.seed else "")
        )

    def scoring(self, documents: Split, picks: int) -> ScoreTask:
        """Only once the training has finished, as scores are keyed by the weights themselves."""
        weights = self.checkpoint and seal_digest(self.checkpoint)
        key = digest(self.key, weights, documents.key, self.greedy and picks, hardware_name())
        folder = self.cells / "scores" / f"{self.recipe.name}-{key}"
        return ScoreTask(self.recipe, documents, picks, self.checkpoint, self.articles, folder)


def _fetch(contender: Contender) -> dict[str, Any]:
    system = contender.system
    return system.fetch() if isinstance(system, TrainedSystem) and contender.trains else {}


class Planner:
    """Makes jobs, preparing only the data that each needs."""

    def __init__(self, corpus: Corpus, cells: Path, listener: Listener) -> None:
        self.corpus, self.cells, self.listener = corpus, cells.resolve(), listener
        self._for_system = cache(self._with_columns)

    def jobs(self, contenders: list[Contender], seeds: int, train_on_each: bool) -> list[Job]:
        for contender in contenders:  # an encoder that cannot be had is an error before long work
            _fetch(contender)
        corpora = self.corpus.corpora()
        jobs: dict[str, Job] = {}
        for contender in contenders:
            apart = train_on_each and contender.trains
            for seed in range(seeds if contender.system.seeded and not contender.checkpoint else 1):
                for trained_on in corpora if apart else ["combined"]:
                    job = self.job(contender, seed, trained_on)
                    job = jobs.setdefault(job.key, job)
                    job.contenders.append(contender)
                    job.corpora = [trained_on] if apart else corpora
                    job.test = self.split_for(contender, "test")
                    if contender.system.settings.sentences == "auto":
                        job.validation = self.split_for(contender, "validation").of_corpus(
                            trained_on
                        )
        return list(jobs.values())

    def job(self, contender: Contender, seed: int, trained_on: str) -> Job:
        """With no cells yet, and without touching the test split."""
        system = contender.system
        identity = _fetch(contender)
        settings = system.settings.model_dump(mode="json", exclude=_SELECTION)
        splits: list[Split] = []
        vocabulary = system.vocabulary.folder if isinstance(system, TrainedSystem) else None
        articles = training = None
        if contender.trains:
            splits = [self._training_split(contender, name, trained_on) for name in SPLITS[:2]]
        elif system.reads_corpus and "train" in self.corpus.source.splits:
            splits = [articles := self.corpus.split("train", publishers_needed=False)]
        source = source_digest(inspect.getfile(type(system)))
        key = digest(system.name, source, settings | identity, seed, [each.key for each in splits])
        recipe = Recipe(system.name, contender.entry.location, settings, seed, vocabulary)
        if contender.trains:
            folder = self.cells / "trainings" / f"{system.name}-{trained_on}-seed{seed}-{key}"
            training = TrainTask(recipe, trained_on, splits[0], splits[1], folder)
        checkpoint = training.checkpoint if training else contender.checkpoint
        return Job(recipe, key, self.cells, system.greedy, training, checkpoint, articles)

    def split_for(self, contender: Contender, name: SplitName) -> Split:
        system = contender.system
        if not isinstance(system, TrainedSystem):
            return self.corpus.split(name)
        labels = system.settings.label_sentences if name == "train" else None
        return self._for_system(name, system.vocabulary, labels)

    def _with_columns(self, name: SplitName, vocabulary: Vocabulary, labels: int | None) -> Split:
        split = self.corpus.split(name).with_subwords(vocabulary, self.listener)
        return split.with_oracle(labels, self.listener) if labels else split

    def _training_split(self, contender: Contender, name: SplitName, corpus: str) -> Split:
        split = self.split_for(contender, name)
        if corpus not in self.corpus.corpora(name):
            raise InputError(
                f"The {name} split has no {corpus} articles, and the paper scale trains on each "
                "corpus. Add some, or use --scale small, which trains on all articles together."
            )
        return split.of_corpus(corpus)
