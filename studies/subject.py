"""What a study is about: a system, its data and its space, checked before any long work."""

from pathlib import Path
from typing import Any

from harness import selection
from harness.data.length import CONVENTION
from harness.digest import digest, source_digest
from harness.errors import InputError
from harness.measure.machine import hardware_name
from harness.options import RunOptions
from harness.progress import Listener
from harness.run import predictions
from harness.run.contenders import Contender, contenders_of, make_system
from harness.run.jobs import Job, Planner
from harness.run.scales import open_corpus, scale_of
from harness.suite import Suite
from harness.system import TrainedSystem
from studies.record import RECORD, StudyRecord, read_record
from studies.space import Point, Space, default_space, read_space

_DEFAULT_SYSTEM = "long-trans-extr"


class Subject:
    def __init__(self, options: RunOptions, space_file: Path | None, listener: Listener) -> None:
        file = read_space(space_file) if space_file else None
        asked = options.systems[0] if options.systems else None
        if asked and file and file.system not in (None, asked):
            raise InputError(
                f"{space_file} is for {file.system!r}, but --system is {asked!r}. Drop one."
            )
        self.system = asked or (file and file.system) or _DEFAULT_SYSTEM
        self.scale = scale_of(options, listener)
        self.options = options.model_copy(
            update={"suite": "plain", "scale": self.scale, "systems": [self.system]}
        )
        # `system.name` is the longer key, and outranks a bare name.
        given = sorted(options.settings.items(), key=lambda item: "." in item[0])
        self._fixed = {key.rpartition(".")[2]: value for key, value in given}
        self._file, self._where = file, str(space_file or "The default space")
        self._settle(CONVENTION.sentences)  # finds bad input before any data is read
        self.folder = options.out or Path("runs", f"study-{self.system}-{self.scale}")
        self.earlier = _earlier_study(self.folder)
        # A choice of encoder that cannot be had is an error now, and its content names the study.
        self._pretrained = [_pretrained(self.contender(point)) for point in self.space.extremes()]
        self.corpus = open_corpus(self.options, self.scale, listener, scored=["validation"])
        if "validation" not in self.corpus.source.splits:
            raise InputError(
                f"{self.corpus.source.name} has no validation split, on which a study chooses. "
                "Give --data a folder with validation and test files."
            )
        self._planner = Planner(self.corpus, self.folder, listener)

    def _settle(self, length: int) -> None:
        self._length = length
        (self._first,) = contenders_of(Suite(), self.options, self.scale, length)
        defaults = self._first.system.settings
        file = self._file or default_space(self.system, defaults, self._fixed)
        if both := [name for name in file.space if name in self._fixed]:
            raise InputError(f"{self._where} searches {both[0]}, which --set fixes. Drop one.")
        self.space = Space(file, defaults, self._where)

    def prepare(self) -> None:
        """Prepare the training and validation splits, whose content goes into the study's name."""
        self._settle(self.corpus.summary_length.sentences)
        first = self._planner.job(self._first, 0, "combined")
        key = digest(
            [first.key, self.corpus.split("validation").key, self.corpus.profile],
            self._pretrained,
            self._first.system.settings.model_dump(mode="json", exclude={"encoder"}),
            [self.space.description(), self.space.grid, self.space.cost],
            self.space.cost and hardware_name(),
            [source_digest(str(module.__file__)) for module in (selection, predictions)],
        )
        self.name = f"{self.system}-{key}"
        self.work = self.folder / self.name
        self.run_folder = self.work / "run"  # the trials' trainings, and the winner's test
        self._planner.cells = (self.run_folder / "cells").resolve()

    def contender(self, point: Point) -> Contender:
        entry = self._first.entry
        return Contender(
            entry, make_system(self.system, entry, self.scale, self._fixed | point, self._length)
        )

    def job(self, point: Point) -> Job:
        contender = self.contender(point)
        job = self._planner.job(contender, 0, "combined")
        job.contenders.append(contender)
        job.validation = self._planner.split_for(contender, "validation")
        return job

    def training_folder(self, name: str) -> Path:
        return self._planner.cells / "trainings" / Path(name).name

    def shared_folder(self, job: Job) -> Path:
        """For the output of the job's encoder while it is frozen."""
        return self.work.resolve() / "shared" / digest(_pretrained(job.contenders[0]))

    def record(self, storage: str, total: int) -> StudyRecord:
        """With no trials yet."""
        source, description = self.corpus.source, self._first.description()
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
        }
        shared = {"settings": self._fixed, "out": None, "ray": None}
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
            cost=self.space.cost,
            total=total,
        )


def _pretrained(contender: Contender) -> dict[str, Any]:
    system = contender.system
    return system.fetch() if isinstance(system, TrainedSystem) else {}


def _earlier_study(folder: Path) -> StudyRecord | None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if (folder / RECORD).exists():
        return read_record(folder)
    for name in ("results.json", "report.md"):
        if (folder / name).exists():
            raise InputError(f"{folder} holds a {name} that no study wrote. Change --out.")
    return None
