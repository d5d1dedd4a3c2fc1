"""A checkpoint's `README.md`, in the form that the Hub shows as a model's page."""

from collections import defaultdict
from pathlib import Path

from harness.core.hub import is_hub_id
from harness.core.metric import STANDARD
from harness.reports import cells
from harness.reports.formats import markdown
from harness.reports.measured import merged
from harness.reports.model import (
    Block,
    Cell,
    Column,
    Command,
    Paragraph,
    Report,
    Row,
    Section,
    Table,
    number,
)
from harness.store.records import Result, Run
from harness.store.report_files import ReportFiles


def save_model_cards(run: Run, folder: Path) -> None:
    """For each training that has a row. A card that the user has edited stays."""
    rows = defaultdict(list)
    for result in run.results:
        if result.training and result.status == "done":
            rows[folder / result.training.folder / "checkpoint"].append(result)
    for checkpoint, results in rows.items():
        if checkpoint.is_dir():
            ours, card = ReportFiles.of(checkpoint), _card(run, results)
            ours.write({ours.free_path(checkpoint / "README.md"): card.encode()})


def _card(run: Run, results: list[Result]) -> str:
    from huggingface_hub import ModelCardData

    first, training = results[0], results[0].training
    assert training is not None
    about, encoder = first.description, first.description.encoder
    header = ModelCardData(
        pipeline_tag="summarization",
        tags=["extractive-summarization", "harness"],
        base_model=encoder if is_hub_id(encoder) and not Path(encoder).exists() else None,
    )
    use = "harness summarize article.txt --checkpoint FOLDER_OR_HUB_ID"
    blocks: list[Block] = [
        Paragraph(
            f"An extractive summarizer, trained on {training.documents:,} documents of "
            f"{run.data.name}{f' ({run.data.note})' * bool(run.data.note)} at {run.scale} scale, "
            f"with seed {first.seed}. Fidelity: {about.fidelity}. {about.differences}".strip()
        ),
        Command(use + " --plugin FILE.py" * bool(first.provenance.plugin_files)),
        _scores(run, results),
    ]
    report = Report(first.base, [Section("The model", blocks)])
    return f"---\n{header.to_yaml()}\n---\n\n{markdown.render(report)}"


def _scores(run: Run, results: list[Result]) -> Table:
    further = [metric for metric in run.metrics if not metric.failure]
    rows = [
        Row(
            [
                *(Cell(result.system), Cell(result.corpus), number(result.documents, ",d")),
                *(number(getattr(result, name)) for name in STANDARD),
                *(number(result.metrics.get(metric.name), ".4g") for metric in further),
            ]
        )
        for result in results
    ]
    columns = [Column(name, numeric=False) for name in ("System", "Corpus")]
    columns += [Column("Documents"), *cells.metric_columns(), *(Column(m.name) for m in further)]
    signature = merged((result.signature for result in results), "key") + cells.signed(further)
    return Table("scores", "Test scores", columns, rows, ["ROUGE is F1 x 100."], signature)
