"""`harness score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import JsonOption, RougeOption


def score(
    predictions: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="Rows of `id` and `summary`, or text with a summary a line."
        ),
    ],
    references: Annotated[Path, typer.Option(metavar="FILE", help="The same, for the references.")],
    rouge: RougeOption = "rouge-score",
    as_json: JsonOption = False,
) -> None:
    """Score summaries against references with ROUGE-1, ROUGE-2 and summary-level ROUGE-L."""
    from harness.data.summaries import read_pairs
    from harness.scorer import mean_rouge

    scores = mean_rouge(*read_pairs(predictions, references), rouge)
    if as_json:
        print(json.dumps(scores._asdict()))
        return
    print(f"{'':8}{'F1':>7}{'Precision':>11}{'Recall':>8}")
    for metric, precision in scores.precision.items():
        f1, recall = getattr(scores, metric), scores.recall[metric]
        print(f"ROUGE-{metric[-1]} {f1:7.2f}{precision:11.2f}{recall:8.2f}")
    print(f"documents:{scores.documents}|rouge:{scores.profile}")
