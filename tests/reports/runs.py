"""Made-up run folders, in which each system's true quality is known."""

import numpy as np
import pyarrow as pa

from harness.core.metric import STANDARD
from harness.measure.cost import Cost, GpuCost
from harness.reports.model import Table
from harness.store.folder import RunFolder
from harness.store.records import (
    AttentionCost,
    AttentionStudy,
    Data,
    Description,
    Result,
    Run,
    SplitSummary,
    Training,
    Validation,
)

UNTRAINED = {"random", "lead-3", "oracle", "lexrank", "sumbasic", "klsum"}
GPU_FIGURES = ("allocator_peak_mib", "nvml_peak_mib", "utilisation_percent", "energy_joules")
VOCABULARY = [
    "the",
    "council",
    "voted",
    "on",
    "a",
    "harbour",
    "budget",
    "after",
    "flooding",
    "closed",
    "two",
    "bridges",
    "and",
    "officials",
    "warned",
    "that",
    "repairs",
    "would",
    "take",
    "months",
    "while",
    "residents",
    "demanded",
    "answers",
    "from",
    "engineers",
]
MARKUP = (
    "=SUM(A1) [red]a[/red] [/] :smile: </script><img src=x onerror=document.title=1> &amp; a|b "
    "**b** _c_ ``d`` ~~e~~ [f](g) $\\frac{$ \\input{h} 5% #1 ^ {{7*7}} www.example.org "
    "\x1b[31m\x07\u202e café Łódź Đą 東京 🙂\n# end"
)


def cost(seconds=2.0, documents=100, memory=500.0):
    return Cost(
        seconds=seconds,
        documents=documents,
        documents_per_second=documents / seconds,
        peak_rss_mib=memory,
        gpu=GpuCost(missing=dict.fromkeys(GPU_FIGURES, "no CUDA GPU")),
        hardware="Test CPU",
    )


def attention_study(seconds, stand_in=True):
    """`seconds(mode, length)` is a step's time; memory follows it."""
    costs = []
    for mode in ("global+local", "all-global", "dense", "library"):
        for length in (None, 512, 1024, 2048, 4096):
            step = seconds(mode, length or 900)
            costs.append(
                AttentionCost(
                    mode=mode,
                    length=length,
                    documents=1,
                    tokens=length or 900,
                    step_seconds=[step * 0.98, step, step * 1.02],
                    hours_per_epoch=None if length else step * 287_113 / 3600,
                    cost=cost(3 * step, 3, 400 + 1000 * step),
                )
            )
    return AttentionStudy(
        encoder="tiny/encoder",
        stand_in=stand_in,
        precision="fp32",
        checkpointing=False,
        epoch_documents=287_113,
        costs=costs,
    )


def dense_wins_when_short(mode, length):
    linear, square = {"global+local": (1, 0), "dense": (0, 1)}.get(mode, (2, 0.5))
    return linear * length / 1500 + square * (length / 1500) ** 2


class MadeUpRun:
    def __init__(self, path, documents=60, publishers=True, full=False, text=None):
        """`text`, if given, opens every article and reference."""
        self.folder = RunFolder(path)
        self.random = np.random.default_rng(0)
        sentences = [" ".join(self.random.choice(VOCABULARY, 18)) + "." for _ in range(500)]
        sizes = self.random.integers(4, 60, documents)
        opening = [text] if text else []
        self.articles = [
            opening + [sentences[i] for i in self.random.integers(500, size=size)] for size in sizes
        ]
        self.lengths = sizes * 18
        self.sources = np.where(np.arange(documents) % 3, "dailymail", "cnn")
        self.corpora = ["cnn", "dailymail", "combined"] if publishers else ["combined"]
        self.difficulty = self.random.normal(0, 6, (documents, 1))
        table = {
            "id": [f"story-{row}" for row in range(documents)],
            "source": self.sources.tolist() if publishers else [""] * documents,
            "sentences": self.articles,
            "references": [[[article[0], article[3][:60]]] for article in self.articles],
            "length": self.lengths,
            "oracle": [[0, 3]] * documents,
        }
        self.folder.write_test_documents("data/test.parquet", pa.table(table))
        splits = [
            SplitSummary(
                corpus=corpus,
                split="test",
                available=len(self.rows(corpus)) + 2,
                documents=len(self.rows(corpus)),
                empty=2,
                mean_words=600.25,
                mean_sentences=30.5,
            )
            for corpus in self.corpora
        ]
        self.run = Run(
            environment={},
            suite="paper-tables",
            report="paper-tables",
            scale="paper" if full else "small",
            rouge="rouge-score",
            command="harness run --suite paper-tables",
            data=Data(
                name="made-up",
                full=full,
                cnn_dailymail=publishers,
                limit=None,
                splitter="nupunkt",
                splits=splits,
                test="data/test.parquet",
            ),
            results=[],
        )

    def rows(self, corpus):
        return np.flatnonzero((self.sources == corpus) | (corpus == "combined")).tolist()

    def add(self, system, quality=30.0, seed=0, failed="", collapsed=False, **fields):
        """`quality` is the expected ROUGE-1, for all documents or for each."""
        base, _, variant = system.partition("+") if fields.get("group") else (system, "", "")
        trained = base not in UNTRAINED
        noise = self.random.normal(0, 2, (len(self.articles), 3))
        scores = np.reshape(quality, (-1, 1)) + self.difficulty + noise - [0, 15, 3]
        picks = [0, 1, 2] if system == "lead-3" else [0, 1, 3]
        seconds = self.random.uniform(1, 30) if trained else self.random.uniform(0.01, 0.5)
        training = Training(
            folder=f"trainings/{len(self.run.results)}",
            corpus="combined",
            documents=1200,
            steps=300,
            phase_steps={"frozen": 100, "all": 200},
            tokens=10**6,
            best_step=200,
            ended_by="no gain in 10 validations",
            collapsed=collapsed,
            precision="fp32",
            resumed_from_step=0,
            validations=[
                Validation(
                    step=200, phase="all", loss=0.3, rouge1=31, rouge2=9, rougeL=28, score_spread=1
                )
            ],
            cost=cost(20 * seconds, 1200, 1800),
        )
        encoder = "tiny/encoder" if trained else ""
        description = Description(
            label=system,
            trained=trained,
            fidelity="adapted" if trained else "faithful",
            differences="Word vectors come from a pretrained encoder." if trained else "",
            sentence_encoder="Longformer" if trained else "",
            document_encoder="Transformer" if trained else "",
            encoder=encoder,
            sees_references=base == "oracle",
            stand_in=trained and not self.run.data.full,
        )
        for corpus in self.corpora:
            rows = self.rows(corpus)
            result = Result(
                system=system,
                base=base,
                variant=variant,
                corpus=corpus,
                seed=seed,
                status="failed" if failed else "done",
                reason=failed,
                documents=len(rows),
                signature=f"data:made-up|documents:{len(rows)}|encoder:{encoder or 'none'}",
                description=description,
                settings={"window": 512} | fields.get("changes", {}),
                **fields,
            )
            self.run.results.append(result)
            if failed:
                continue
            result.rouge1, result.rouge2, result.rougeL = scores[rows].mean(axis=0).tolist()
            result.summary_sentences, result.summary_words = 3, 54
            result.lead_overlap = 100 * np.mean(np.array(picks) < 3)
            result.truncated = len(rows) // 4 if trained else None
            result.cell = f"cells/{len(self.run.results)}"
            result.cost, result.training = cost(seconds, len(rows)), training if trained else None
            predictions = {
                "id": [f"story-{row}" for row in rows],
                "indices": [picks] * len(rows),
                "sentences": [[self.articles[row][i] for i in picks] for row in rows],
                "words": [54] * len(rows),
                "scores": [[-at for at in range(len(self.articles[row]))] for row in rows],
                **dict(zip(STANDARD, scores[rows].T.tolist(), strict=True)),
            }
            self.folder.write_predictions(result, pa.table(predictions))
        return self

    def write(self, **fields):
        self.run = self.run.model_copy(update=fields)
        self.folder.write(self.run)
        return self.folder.path


def typical_run(path, documents=60):
    run = MadeUpRun(path, documents)
    for system, quality in {"random": 24, "lead-3": 36, "oracle": 52, "lexrank": 30}.items():
        run.add(system, quality)
    run.add("bertsumext", 38).add("long-trans-extr", 42).add("my-plugin", 36)
    run.add("long-trans-extr+blocking", 42, group="blocking")
    run.add("hsg", failed="out of memory").add("hibert", 36, collapsed=True)
    return run.write(attention=attention_study(dense_wins_when_short))


def table_of(report, name):
    return next(table for table in report.blocks(Table) if table.name == name)


def cells_of(report, name, group=None):
    """A table's cells, by row name and then by column."""
    table = table_of(report, name)
    columns = [column.full_name for column in table.columns]
    return {
        row.cells[0].text: dict(zip(columns, row.cells, strict=True))
        for row in table.rows
        if group is None or row.group.startswith(group)
    }


def ablation_run(path):
    run = MadeUpRun(path).add("lead-3", 36).add("long-trans-extr", 40)
    for group, variant, quality in (
        ("input length", "tokens-512", 36),
        ("window", "window-128", 40),
        ("input length", "tokens-1024", 39),
        ("window", "window-512", 40),
    ):
        name, _, value = variant.partition("-")
        run.add(f"long-trans-extr+{variant}", quality, group=group, changes={name: int(value)})
    run.add("long-trans-extr+dense", failed="out of memory", group="attention")
    return run.write(report="ablations", suite="ablations")
