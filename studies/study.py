"""What a study is about: a system, its data and its space, checked before any long work."""

from pathlib import Path

from harness.core.digest import digest
from harness.core.documents import COMBINED
from harness.core.errors import InputError
from harness.core.metric import STANDARD
from harness.core.progress import Listener
from harness.core.settings import SELECTION, USUAL_LENGTH
from harness.data.cnn_dailymail.published import PROPOSED
from harness.metrics import evaluation
from harness.run.jobs import Job, Planner
from harness.run.metrics import metric_specs
from harness.run.options import RunOptions
from harness.run.scales import open_corpus, scale_of
from harness.run.specs import Spec, specs_of
from harness.run.suite import Suite
from harness.store.records import MetricRecord
from harness.studies.record import RECORD, StudyRecord, read_study
from harness.studies.space import MEAN_ROUGE, Point, Space, default_space, read_space


class Study:
    def __init__(self, options: RunOptions, space_file: Path | None, listener: Listener) -> None:
        file = read_space(space_file) if space_file else None
        asked = options.systems[0] if options.systems else None
        if asked and file and file.system not in (None, asked):
            raise InputError(
                f"{space_file} is for {file.system!r}, but --system is {asked!r}. Drop one."
            )
        self.system = asked or (file and file.system) or PROPOSED
        self.scale = scale_of(options, listener)
        judged = {*options.metrics, *([file.quality] if file else [])} - {MEAN_ROUGE}
        if len(judged) > 1:
            raise InputError(f"A study has one metric, not {' and '.join(sorted(judged))}. Choose.")
        own = {
            "suite": "plain",
            "scale": self.scale,
            "systems": [self.system],
            "metrics": [*judged],
        }
        self.options = options.model_copy(update=own)
        self.metrics = metric_specs([*judged], self.options.metric_settings, options.plugins)
        # `system.name` is the longer key, and outranks a bare name.
        given = sorted(self.options.system_settings.items(), key=lambda item: "." in item[0])
        self._given = {key.removeprefix(f"{self.system}."): value for key, value in given}
        self._file, self._where = file, str(space_file or "The default space")
        self._settle(USUAL_LENGTH)  # finds bad input before any data is read
        self.folder = options.out or Path("runs", f"study-{self.system}-{self.scale}")
        self.earlier = _earlier_study(self.folder)
        # A choice of encoder that cannot be had is an error now, and its content names the study.
        self._pretrained = [self.spec(point).pretrained for point in self.space.extremes()]
        self.corpus = open_corpus(self.options, self.scale, listener, scored=["validation"])
        if "validation" not in self.corpus.source.splits:
            raise InputError(
                f"{self.corpus.source.name} has no validation split, on which a study chooses. "
                "Give --data a folder with validation and test files."
            )
        self._planner = Planner(self.corpus, self.folder, listener)

    def _settle(self, length: int) -> None:
        self._length = length
        (self._first,) = specs_of(Suite(), self.options, self.scale, length)
        defaults = self._first.cls.Settings(**self._first.settings)
        self._fixed = {name: v for name, v in self._given.items() if name in self._first.settings}
        file = self._file or default_space(self.system, defaults, self._fixed)
        if both := [name for name in file.space if name in self._fixed]:
            raise InputError(f"{self._where} searches {both[0]}, which --set fixes. Drop one.")
        self.space = Space(file, defaults, self._where)

    def prepare(self) -> None:
        """Prepare the training and validation splits, whose content goes into the study's name."""
        self._settle(self.corpus.summary_length.sentences)
        records = [metric.record(self.corpus.profile) for metric in self.metrics]
        records += [MetricRecord(name=n, key=n) for n in self.options.metrics if n in STANDARD]
        self.objective = next(iter(records), None)  # in place of the standard metrics' mean
        self._first = self._first.resolved()
        first = self._planner.job(self._first, 0, COMBINED)
        key = digest(
            [first.key, self.corpus.split("validation").key, self.corpus.profile],
            self._pretrained,
            [self._first.settings[name] for name in sorted(SELECTION)],
            [self.space.description(), self.space.grid, self.space.cost],
            self.space.cost and self._first.execution,
            [evaluation.VERSION, self.objective and self.objective.key],
        )
        self.name = f"{self.system}-{key}"
        self.work = self.folder / self.name
        self.run_folder = self.work / "run"  # the trials' trainings, and the winner's test
        self._planner.cells = (self.run_folder / "cells").resolve()

    def spec(self, point: Point) -> Spec:
        first, changes = self._first, self._fixed | point
        return Spec.checked(
            self.system, first.entry, self.scale, changes, self._length, base=first.base
        ).resolved()

    def job(self, point: Point) -> Job:
        spec = self.spec(point)
        job = self._planner.job(spec, 0, COMBINED, measured=point)
        job.validation = self._planner.split_for(spec, "validation")
        return job

    def training_folder(self, name: str) -> Path:
        return self._planner.cells / "trainings" / Path(name).name

    def shared_folder(self, job: Job) -> Path:
        """For the output of the job's encoder while it is frozen."""
        return self.work.resolve() / "shared" / digest(job.specs[0].pretrained)

    def record(self, storage: str, total: int) -> StudyRecord:
        """With no trials yet."""
        source, description = self.corpus.source, self._first.description
        whole = source.cnn_dailymail and self.corpus.limit is None
        documents = len(self.corpus.split("validation").open())
        signature = {
            "data": source.name,
            "split": "validation",
            "documents": documents,
            "scale": self.scale,
            "rouge": self.corpus.profile,
            "encoder": "searched" if "encoder" in self.space.first else description.encoder,
            "seed": 0,
            **({self.objective.name: self.objective.signature} if self.objective else {}),
        }
        shared = {"settings": self._given | self.options.metric_settings, "out": None, "ray": None}
        return StudyRecord(
            name=self.name,
            storage=storage,
            system=self.system,
            scale=self.scale,
            data=source.name,
            validation_documents=documents,
            caveats=["sample or other data"] * (not whole)
            + ["stand-in encoder"] * description.stand_in,
            signature="|".join(f"{k}:{v}" for k, v in signature.items() if v != ""),
            options=self.options.model_copy(update=shared),
            space=self.space.description(),
            logarithmic=self.space.logarithmic(),
            size=self.space.size(),
            grid=self.space.grid,
            objective=self.objective,
            cost=self.space.cost,
            total=total,
        )


def _earlier_study(folder: Path) -> StudyRecord | None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if (folder / "results.json").exists():
        raise InputError(f"{folder} holds a results.json that no study wrote. Change --out.")
    if (folder / RECORD).exists():
        return read_study(folder)
    if (folder / "report.md").exists() and not any(folder.glob(f"*/{RECORD}")):
        raise InputError(f"{folder} holds a report.md that no study wrote. Change --out.")
    return None
