"""Table 6: the cost of each attention mode, on the corpus's articles and at fixed lengths."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from harness.data.split import Split
from harness.digest import digest, source_digest
from harness.files import is_intact, seal, write_atomically
from harness.measure.machine import hardware_name
from harness.progress import Listener
from harness.results import AttentionCost, AttentionMode, AttentionStudy
from harness.run.jobs import Job
from harness.run.pool import Pool, TaskFailed
from harness.run.tasks import Recipe

LENGTHS = (512, 1024, 2048, 4096)
_TIMED_STEPS = {"demo": 3, "small": 5, "paper": 10}
_RECORD = "attention.json"


@dataclass(frozen=True)
class AttentionTask:
    recipe: Recipe
    documents: Split
    mode: AttentionMode
    length: int | None
    steps: int
    folder: Path

    def preload(self) -> None:
        self.recipe.preload()
        if self.mode == "library":
            from transformers import LongformerModel  # noqa: F401

    def run(self, listener: Listener) -> None:
        from models.attention_cost import measure_attention

        attention = "global+local" if self.mode == "library" else self.mode
        system = replace(
            self.recipe, settings=self.recipe.settings | {"attention": attention}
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
        except TaskFailed as failure:
            return AttentionCost(
                mode=self.mode, length=self.length, status="failed", reason=str(failure)
            )
        return AttentionCost.model_validate_json((self.folder / _RECORD).read_bytes())


def attention_tasks(job: Job, scale: str) -> list[AttentionTask]:
    """The library's mode comes last, as importing it adds to the memory of later processes."""
    assert job.training is not None
    steps = _TIMED_STEPS[scale]
    source = source_digest(__file__)
    key = digest(job.key, steps, source, hardware_name())
    lengths = [None, *(n for n in LENGTHS if n <= job.recipe.settings["max_tokens"])]
    return [
        AttentionTask(
            job.recipe,
            job.training.train,
            mode,
            length,
            steps,
            job.cells / "attention" / f"{mode}-{length or 'articles'}-{key}",
        )
        for mode in get_args(AttentionMode)
        for length in lengths
    ]


def attention_study(job: Job, costs: list[AttentionCost]) -> AttentionStudy:
    from models.attention_cost import EPOCH_DOCUMENTS

    description = job.contenders[0].description()
    return AttentionStudy(
        encoder=description.encoder,
        stand_in=description.stand_in,
        precision=job.recipe.settings["precision"],
        checkpointing=job.recipe.settings["checkpointing"],
        epoch_documents=EPOCH_DOCUMENTS,
        costs=costs,
    )
