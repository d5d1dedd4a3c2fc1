"""What a run folder holds. Runs write these records and reports read them."""

from typing import Any, Literal

from pydantic import BaseModel

from harness.core.metric import STANDARD
from harness.measure.cost import Cost
from harness.store.migrations import FORMAT


class Validation(BaseModel):
    step: int
    phase: str
    loss: float  # mean training loss since the validation before
    rouge1: float
    rouge2: float
    rougeL: float
    score_spread: float  # mean standard deviation of a document's sentence scores

    @property
    def mean(self) -> float:
        return sum(getattr(self, name) for name in STANDARD) / len(STANDARD)


class Training(BaseModel):
    """The defaults are for a system with a `fit` of its own, whose steps are unknown."""

    folder: str = ""  # relative to the run folder; holds `checkpoint/` and `log.txt`
    corpus: str
    documents: int
    steps: int = 0
    phase_steps: dict[str, int] = {}
    tokens: int = 0
    best_step: int = 0
    ended_by: str = "its own fit"
    collapsed: bool = False  # the tested checkpoint gives every sentence nearly the same score
    precision: str = ""
    backend: str = ""  # of the encoder's attention
    token_budget: int = 0  # as it stood at the end
    resumed_from_step: int = 0
    resumed_with: list[str] = []  # each change to how the work was carried out, and its step
    validations: list[Validation] = []
    cost: Cost


class Description(BaseModel):
    """What a system declares about itself."""

    label: str
    trained: bool = False
    fidelity: str
    differences: str = ""
    sentence_encoder: str = ""  # the architecture, as in Table 3
    document_encoder: str = ""
    encoder: str = ""  # the pretrained weights that it ran on
    stand_in: bool = False  # those are not the weights of the `paper` scale
    sees_references: bool = False


class Provenance(BaseModel):
    """What made a row. A field that its release did not record is empty."""

    command: str = ""
    time: str = ""  # when its summaries were first made, in UTC
    release: str = ""
    code: str = ""  # the declared versions, and the digest of a plugin's source
    plugin_files: list[str] = []
    inputs: str = ""  # the folder with copies of the command's suite, plugin and output files
    weights: str = ""  # a digest of the pretrained files
    data: str = ""  # a digest of the corpus's files, if it read more than the test split
    splitter: str = ""
    summary_length: int = 3  # the corpus's default at the time
    asked: dict[str, Any] = {}  # what the suite and `--set` changed, by the names that they gave


class MetricRecord(BaseModel):
    """A metric besides the standard ones."""

    name: str
    lower_is_better: bool = False
    signature: str = ""  # its settings
    key: str = ""  # a digest of all that decides its values
    failure: str = ""  # why it has no values


class Result(BaseModel):
    """One cell. Scores are mean F1 times 100, and None where it failed."""

    system: str  # a system's name, or `SYSTEM+VARIANT`
    base: str  # the system that it is, or is a variant of
    variant: str = ""
    group: str = ""  # the ablation that a variant belongs to
    changes: dict[str, Any] = {}  # the settings that the variant changes
    corpus: str
    seed: int
    status: Literal["done", "failed"]
    reason: str = ""
    documents: int
    rouge1: float | None = None
    rouge2: float | None = None
    rougeL: float | None = None
    precision: dict[str, float] = {}  # by metric
    recall: dict[str, float] = {}
    metrics: dict[str, float] = {}  # the means of the run's further metrics
    summary_sentences: float | None = None  # means over the documents
    summary_words: float | None = None
    lead_overlap: float | None = None  # percent of chosen sentences among the first three
    truncated: int | None = None  # test documents that the system could not read whole
    signature: str = ""
    resumed_from_step: int = 0
    description: Description
    settings: dict[str, Any]
    provenance: Provenance = Provenance()
    outdated: list[str] = []  # how a row that is kept from an earlier command differs from the rest
    cell: str = ""  # relative to the run folder; holds `cell.json` and `documents.jsonl`
    uses: list[str] = []  # the other folders that it was made from, likewise
    cost: Cost | None = None  # of scoring the test documents
    training: Training | None = None


class SplitSummary(BaseModel):
    """One split of one corpus. Splits that no system needed are not read and have none."""

    corpus: str
    split: Literal["train", "validation", "test"]
    available: int  # rows in the source
    documents: int  # those used: after `--limit`, without the empty ones
    empty: int  # rows left out for having no article or no reference
    mean_words: float
    mean_sentences: float
    reading: dict[str, str] = {}  # of the combined corpus: each role's column, and its form


class Data(BaseModel):
    name: str
    digest: str = ""  # of all the splits' files
    full: bool  # the whole of CNN/DailyMail, training split included
    cnn_dailymail: bool  # all of it or a part
    complete_test: bool = False  # all of its test split, so that published figures are comparable
    summary_length: int = 3  # in sentences, for labels and for systems with no length of their own
    length_reason: str = ""
    most_references: int = 1  # of a test document
    note: str = ""  # says what the data is where it is not that
    limit: int | None
    splitter: str
    splits: list[SplitSummary]
    leaked: int | None = None  # test articles that are also training articles
    test: str  # the test documents' Parquet file, relative to the run folder
    test_digest: str = ""  # of their text


AttentionMode = Literal["global+local", "all-global", "dense", "library"]


class AttentionCost(BaseModel):
    """Real training steps in one attention mode, measured in a process of their own."""

    mode: AttentionMode
    length: int | None  # tokens a document; None for the corpus's own articles
    status: Literal["done", "failed", "too large"] = "done"  # the last is a finding
    reason: str = ""
    documents: int = 0  # on average, in the one micro-batch of a step
    tokens: int = 0
    step_seconds: list[float] = []  # each timed step, after warming up
    hours_per_epoch: float | None = None  # projected; only where `length` is None
    cost: Cost | None = None


class AttentionStudy(BaseModel):
    """Table 6 and its length sweep."""

    encoder: str
    stand_in: bool
    precision: str
    checkpointing: bool
    epoch_documents: int  # the size of the epoch that hours are projected for
    costs: list[AttentionCost]


class Run(BaseModel):
    """`results.json`."""

    format: int = FORMAT
    environment: dict[str, str]
    suite: str
    report: Literal["paper-tables", "ablations"]  # which tables the suite asks for
    scale: str
    rouge: str
    command: str
    inputs: str = ""  # as a row's
    data: Data
    results: list[Result]
    metrics: list[MetricRecord] = []
    notices: list[str] = []  # what the latest command took out of the tables, or could not add
    attention: AttentionStudy | None = None

    @property
    def has_failures(self) -> bool:
        costs = self.attention.costs if self.attention else []
        statuses = [*(each.status for each in self.results), *(each.status for each in costs)]
        return "failed" in statuses or any(metric.failure for metric in self.metrics)
