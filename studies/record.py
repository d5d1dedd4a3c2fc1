"""What a study folder holds. The storage has the trials; `study.json` is a copy for reports."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from harness.core.errors import Damaged
from harness.core.files import write_atomically
from harness.run.options import RunOptions, spelled
from harness.store.migrations import FORMAT, read_record
from harness.store.records import MetricRecord
from harness.store.report_files import ReportFiles

RECORD = "study.json"


class TrialRecord(BaseModel):
    """All but the number and the state are the trial's user attributes in the storage."""

    number: int
    state: Literal["running", "complete", "pruned", "fail"]
    settings: dict[str, Any]  # those that are searched
    session: str = ""  # the command that ran it last
    training: str = ""  # the name of its training's folder
    threads: int | None = None  # where workers divided the cores
    resumed_from_step: int = 0
    rouge: float | None = None  # the mean of `scores`; if pruned, its training's best so far
    scores: list[float] = []  # ROUGE-1, ROUGE-2 and ROUGE-L on the validation split
    value: float | None = None  # of the objective, where that is another metric
    lower_is_better: bool = False
    cost: float | None = None  # seconds or MiB, where that is an objective
    hardware: str = ""
    collapsed: bool = False
    pruned_at: int | None = None
    reason: str = ""  # why it failed

    @property
    def judged(self) -> float | None:
        return self.rouge if self.value is None else self.value

    @property
    def merit(self) -> float:
        """Higher is better."""
        return (self.judged or 0) * (-1 if self.lower_is_better else 1)


class CorpusScore(BaseModel):
    corpus: str
    documents: int
    scores: list[float]
    intervals: list[tuple[float, float] | None]


class TestRecord(BaseModel):
    """One use of the test set."""

    trial: int
    files: str  # a digest of the test files
    retrained: bool  # the trial's own checkpoint was not in the folder
    corpora: list[CorpusScore]
    signature: str


class StudyRecord(BaseModel):
    """`study.json`."""

    format: int = FORMAT
    name: str  # in the storage, and of its subfolder
    storage: str  # with no password
    system: str
    scale: str
    data: str
    validation_documents: int
    caveats: list[str]
    signature: str
    options: RunOptions  # what all trials share
    space: dict[str, str]  # in words
    logarithmic: list[str]
    size: int | None  # of the space, where it is finite
    grid: bool
    objective: MetricRecord | None = None  # in place of the mean of ROUGE-1, ROUGE-2 and ROUGE-L
    cost: Literal["time", "memory"] | None
    total: int
    trials: list[TrialRecord] = []
    importances: dict[str, dict[str, float]] = {}  # by objective, then by setting
    tests: list[TestRecord] = []
    test_failure: str = ""

    def write(self, folder: Path) -> None:
        """The copy in its own subfolder outlasts a later study in the same folder."""
        for place in (folder / self.name, folder):
            ReportFiles.of(place).remove(place)
            write_atomically(place / RECORD, self.model_dump_json(indent=1))

    @property
    def judged_by(self) -> str:
        return self.objective.name if self.objective else "ROUGE"

    def is_finished(self) -> bool:
        return ended_count(self.trials) >= self.total

    def options_of(self, trial: TrialRecord) -> RunOptions:
        """The run that trains and tests a trial's settings."""
        settings = self.options.settings | trial.settings
        return self.options.model_copy(update={"settings": settings})

    def test(self) -> TestRecord | None:
        """The present winner's."""
        best = winner(self.trials)
        return next((t for t in reversed(self.tests) if best and t.trial == best.number), None)


def described(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={spelled(value)}" for name, value in settings.items())


def read_study(folder: Path) -> StudyRecord:
    try:
        return read_record(StudyRecord, folder / RECORD, "study folder")
    except Damaged as error:
        raise Damaged(f"{error} Repeating the study writes it anew from the storage.") from None


def ended_count(trials: list[TrialRecord]) -> int:
    return sum(trial.state != "running" for trial in trials)


def ranked(trials: list[TrialRecord]) -> list[TrialRecord]:
    """The complete trials: the best first, then the cheaper, then the earlier."""
    complete = (trial for trial in trials if trial.state == "complete")
    return sorted(complete, key=lambda t: (-t.merit, t.cost or 0, t.number))


def winner(trials: list[TrialRecord]) -> TrialRecord | None:
    return next(iter(ranked(trials)), None)


def pareto_front(trials: list[TrialRecord]) -> list[TrialRecord]:
    """Those that no other matches on one objective and beats on the other; the best first."""
    front: list[TrialRecord] = []
    for trial in ranked(trials):
        last = front[-1] if front else trial
        tied = (trial.merit, trial.cost) == (last.merit, last.cost)
        if tied or (trial.cost or 0) < (last.cost or 0):
            front.append(trial)
    return front
