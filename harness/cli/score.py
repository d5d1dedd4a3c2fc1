"""`harness score`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import ColumnsOption, JsonOption, RougeOption, column_pairs


def score(
    predictions: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Rows with a summary, or text with a summary a line."),
    ],
    references: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="The same. Repeat it for several references a document."),
    ],
    columns: ColumnsOption = None,
    rouge: RougeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score summaries against references with ROUGE-1, ROUGE-2 and summary-level ROUGE-L."""
    from harness.data.columns import Columns
    from harness.data.summaries import read_pairs
    from harness.scorer import mean_rouge

    pairs = read_pairs(predictions, references, Columns(column_pairs(columns)))
    scores = mean_rouge(*pairs, rouge, lambda notice: print(notice, file=sys.stderr))
    if as_json:
        print(json.dumps(scores._asdict()))
        return
    print(f"{'':8}{'F1':>7}{'Precision':>11}{'Recall':>8}")
    for metric, precision in scores.precision.items():
        f1, recall = getattr(scores, metric), scores.recall[metric]
        print(f"ROUGE-{metric[-1]} {f1:7.2f}{precision:11.2f}{recall:8.2f}")
    most = max(map(len, pairs[1]))
    several = f"|references:best-of-{most}" * (most > 1)
    print(f"documents:{scores.documents}|rouge:{scores.profile}{several}")
