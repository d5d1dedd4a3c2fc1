"""`harness score`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli import arguments as shared


def score(
    predictions: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Rows with a summary, or text with a summary a line."),
    ],
    references: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="The same. Repeat it for several references a document."),
    ],
    columns: shared.ColumnsOption = None,
    rouge: shared.RougeOption = None,
    metrics: shared.MetricsOption = None,
    settings: shared.SetOption = None,
    plugins: shared.PluginOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Score summaries against references, with ROUGE and any further metrics."""
    from harness.api.scoring import Further, mean_scores
    from harness.core.metric import STANDARD
    from harness.core.tuning import tune_process
    from harness.data.columns import Columns
    from harness.data.summaries import read_pairs

    tune_process()
    names, named = shared.names_in(metrics), Columns(shared.column_pairs(columns))
    found, wanted, articles = read_pairs(predictions, references, named, with_articles=bool(names))
    further = Further(names, shared.pairs_of(settings, "--set"), plugins or [], articles)
    means = mean_scores(found, wanted, rouge, further, lambda text: print(text, file=sys.stderr))
    if as_json:
        print(json.dumps(means.as_json()))
        return
    width = max(map(len, [*STANDARD.values(), *means.metrics])) + 1
    print(f"{'':{width}}{'F1':>7}{'Precision':>11}{'Recall':>8}")
    for name, label in STANDARD.items():
        f1, precision, recall = getattr(means, name), means.precision[name], means.recall[name]
        print(f"{label:{width}}{f1:7.2f}{precision:11.2f}{recall:8.2f}")
    for name, value in means.metrics.items():
        print(f"{name:{width}}{value:7.{2 if abs(value) >= 1 else 4}f}")
    print(means.signature)
