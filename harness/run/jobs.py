"""A job is one system with one seed and at most one training, and all the cells that share it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from harness.core.digest import digest
from harness.core.documents import COMBINED
from harness.core.errors import InputError
from harness.core.files import seal_digest
from harness.core.progress import Listener
from harness.core.settings import EXECUTION, SELECTION
from harness.data.corpus import Corpus
from harness.data.sources import SPLITS, SplitName
from harness.data.split import Split
from harness.data.vocabulary import Vocabulary
from harness.run.specs import Spec
from harness.run.tasks import ScoreTask, TrainTask


@dataclass
class Job:
    specs: list[Spec]  # which differ only in selection
    seed: int
    key: str
    cells: Path  # the run folder's `cells`
    training: TrainTask | None
    articles: Split | None
    test: Split | None = None
    validation: Split | None = None  # where a summary length is chosen on it
    corpora: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        corpus = self.training.corpus if self.training else COMBINED
        on = f" on {corpus}" * (corpus != COMBINED)
        return self.specs[0].name + on + f", seed {self.seed}" * (self.seed > 0)

    def scoring(self, documents: Split, picks: int) -> ScoreTask:
        """Only once the training has finished, as scores are keyed by the weights themselves."""
        spec = self.specs[0]
        checkpoint = self.training.checkpoint if self.training else spec.checkpoint
        weights = checkpoint and seal_digest(checkpoint)
        key = digest(self.key, weights, documents.key, spec.cls.greedy and picks, spec.execution)
        folder = self.cells / "scores" / f"{spec.system}-{key}"
        return ScoreTask(spec, self.seed, documents, picks, checkpoint, self.articles, folder)


def job_key(spec: Spec, seed: int, data: object, measured: Collection[str] = ()) -> str:
    """All that decides a result. How the work is carried out counts only where it is `measured`."""
    neutral, left_out = spec.cls.Settings.neutral_values(), SELECTION | (EXECUTION - {*measured})
    deciding = {
        name: value
        for name, value in spec.settings.items()
        if name not in left_out and (name not in neutral or value != neutral[name])
    }
    return digest(spec.system, spec.code, deciding | spec.pretrained, seed, data)


class Planner:
    """Makes jobs, preparing only the data that each needs."""

    def __init__(self, corpus: Corpus, cells: Path, listener: Listener) -> None:
        self.corpus, self.cells, self.listener = corpus, cells.resolve(), listener
        self._with_columns = cache(self._add_columns)

    def jobs(self, specs: list[Spec], seeds: int, train_on_each: bool) -> list[Job]:
        corpora = self.corpus.corpora()
        jobs: dict[str, Job] = {}
        for spec in specs:
            apart = train_on_each and spec.trains
            is_seeded = spec.trains or (spec.cls.seeded and not spec.checkpoint)
            base = next(each for each in specs if each.system == spec.system)
            # A variant that changes how the work is carried out is there to measure that.
            measured = [n for n in EXECUTION if spec.settings.get(n) != base.settings.get(n)]
            for seed in range(seeds if is_seeded else 1):
                for trained_on in corpora if apart else [COMBINED]:
                    new = self.job(spec, seed, trained_on, measured)
                    job = jobs.setdefault(digest(new.key, trained_on, sorted(measured)), new)
                    job.specs += [spec] * (job is not new)
                    job.corpora = [trained_on] if apart else corpora
                    job.test = self.split_for(spec, "test")
                    if spec.rule.sentences == "auto":
                        job.validation = self.split_for(spec, "validation").of_corpus(trained_on)
        return list(jobs.values())

    def job(self, spec: Spec, seed: int, trained_on: str, measured: Collection[str] = ()) -> Job:
        """With no cells yet, and without touching the test split."""
        splits: list[Split] = []
        articles = training = None
        if spec.cls.reads_corpus and "train" in self.corpus.source.splits:
            articles = self.corpus.split("train", publishers_needed=False)
        if spec.trains:
            splits = [self._training_split(spec, name, trained_on) for name in SPLITS[:2]]
        data = [[split.key for split in filter(None, [articles, *splits])], self._labels(spec)]
        base = spec.base and self.job(spec.base, seed, trained_on)
        key = job_key(spec, seed, [*data, base.key] if base else data, measured)
        if spec.trains:
            folder = self.cells / "trainings" / f"{spec.system}-{trained_on}-seed{seed}-{key}"
            training = TrainTask(
                spec,
                seed,
                trained_on,
                splits[0],
                splits[1],
                folder,
                self.corpus.summary_length.sentences,
            )
            if base:
                training = replace(training, base=base.training or base.specs[0].checkpoint)
        return Job([spec], seed, key, self.cells, training, articles)

    def split_for(self, spec: Spec, name: SplitName) -> Split:
        vocabulary = None
        if "subwords" in spec.cls.needs:
            with spec.running() as system:
                vocabulary = system.vocabulary
        return self._with_columns(name, vocabulary, name != "test" and self._labels(spec))

    def _labels(self, spec: Spec) -> int:
        if not (spec.trains and "oracle" in spec.cls.needs):
            return 0
        return spec.settings.get("label_sentences", self.corpus.summary_length.sentences)

    def _add_columns(self, name: SplitName, vocabulary: Vocabulary | None, labels: int) -> Split:
        split = self.corpus.split(name)
        split = split.with_subwords(vocabulary, self.listener) if vocabulary else split
        return split.with_oracle(labels, self.listener) if labels else split

    def _training_split(self, spec: Spec, name: SplitName, corpus: str) -> Split:
        split = self.split_for(spec, name)
        if corpus not in self.corpus.corpora(name):
            raise InputError(
                f"The {name} split has no {corpus} articles, and the paper scale trains on each "
                "corpus. Add some, or use --scale small, which trains on all articles together."
            )
        return split.of_corpus(corpus)
