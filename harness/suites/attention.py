"""Table 6: the cost of each attention mode, on the corpus's articles and at fixed lengths."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from harness.core.digest import digest
from harness.core.documents import COMBINED
from harness.core.errors import Failed
from harness.core.files import is_intact, seal, write_atomically
from harness.core.progress import Advance, Listener
from harness.data.cnn_dailymail.published import PROPOSED
from harness.data.split import Split
from harness.run.pool import Pool
from harness.run.runner import Plan
from harness.run.tasks import SystemTask
from harness.store.records import AttentionCost, AttentionMode, AttentionStudy

LENGTHS = (512, 1024, 2048, 4096)
EPOCH_DOCUMENTS = 287_113  # CNN/DailyMail's training split
_TIMED_STEPS = {"demo": 3, "small": 5, "paper": 10}
_RECORD = "attention.json"
_VERSION = 2  # of the measurement


@dataclass(frozen=True)
class AttentionTask(SystemTask):
    documents: Split
    mode: AttentionMode
    length: int | None
    steps: int
    folder: Path

    def preload(self) -> None:
        super().preload()
        if self.mode == "library":
            from transformers import LongformerModel  # noqa: F401

    def run(self, listener: Listener) -> None:
        from harness.suites.attention_steps import measure_attention

        attention = "global+local" if self.mode == "library" else self.mode
        system: Any = replace(
            self.spec, settings=self.spec.settings | {"attention": attention}
        ).make()
        system.create()
        cost = measure_attention(
            system.network,
            system.hardware,
            self.documents.open(),
            self.mode,
            self.length,
            self.steps,
        )
        write_atomically(self.folder / _RECORD, cost.model_dump_json(indent=1))
        seal(self.folder)

    def cost(self, pool: Pool) -> AttentionCost:
        try:
            if not is_intact(self.folder):
                pool.run(self)
        except Failed as failure:
            return AttentionCost(
                mode=self.mode, length=self.length, status="failed", reason=str(failure)
            )
        return AttentionCost.model_validate_json((self.folder / _RECORD).read_bytes())


def attention_tasks(plan: Plan) -> list[AttentionTask]:
    """The library's mode comes last, as importing it adds to the memory of later processes."""
    jobs = (job for job in plan.jobs if job.specs[0].name == PROPOSED and COMBINED in job.corpora)
    job = next(jobs, None)
    if not (plan.suite.attention_cost and job and job.training):
        return []
    if job.specs[0].settings["attention"] == "own":  # the modes cannot apply to its encoder
        return []
    spec, steps = job.specs[0], _TIMED_STEPS[plan.run.scale]
    key = digest(job.key, steps, _VERSION, spec.execution)
    lengths = [None, *(n for n in LENGTHS if n <= spec.settings["max_tokens"])]
    return [
        AttentionTask(
            spec,
            job.seed,
            job.training.train,
            mode,
            length,
            steps,
            job.cells / "attention" / f"{mode}-{length or 'articles'}-{key}",
        )
        for mode in get_args(AttentionMode)
        for length in lengths
    ]


def attention_study(tasks: list[AttentionTask], pool: Pool, listener: Listener) -> AttentionStudy:
    costs: list[AttentionCost] = []
    for task in tasks:  # one at a time, as all of them must be timed on one kind of device
        listener(Advance("Table 6", len(costs), len(tasks), task.mode))
        costs.append(task.cost(pool))
    listener(Advance("Table 6", len(costs), len(tasks)))
    spec = tasks[0].spec
    return AttentionStudy(
        encoder=spec.description.encoder,
        stand_in=spec.description.stand_in,
        precision=spec.settings["precision"],
        checkpointing=spec.settings["checkpointing"],
        epoch_documents=EPOCH_DOCUMENTS,
        costs=costs,
    )
