"""A cell's summaries with their ROUGE, and the means that stand in `results.json`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from harness import rouge
from harness.results import METRICS

_LEAD = 3


def scored_predictions(
    ids: Sequence[str],
    indices: Sequence[Sequence[int]],
    summaries: Sequence[Sequence[str]],
    references: Sequence[Sequence[Sequence[str]]],
    profile: str,
) -> pa.Table:
    scores = 100 * rouge.score_texts(summaries, references, profile)
    return pa.table(
        {
            "id": ids,
            "indices": pa.array(indices, pa.list_(pa.int64())),
            "sentences": pa.array(summaries, pa.list_(pa.string())),
            "words": [sum(len(sentence.split()) for sentence in summary) for summary in summaries],
            **{
                metric + part: scores[:, row, column]
                for row, metric in enumerate(METRICS)
                for part, column in (("", 2), ("_precision", 0), ("_recall", 1))
            },
        }
    )


def means_of(predictions: pa.Table) -> dict[str, Any]:
    """The fields of a `Result` that derive from its predictions."""

    def mean(column: str) -> float:
        return float(predictions[column].to_numpy().mean())

    chosen = predictions["indices"].combine_chunks().flatten().to_numpy()
    sentences = len(predictions["sentences"].combine_chunks().flatten())
    return {
        **{metric: mean(metric) for metric in METRICS},
        "precision": {metric: mean(f"{metric}_precision") for metric in METRICS},
        "recall": {metric: mean(f"{metric}_recall") for metric in METRICS},
        "summary_sentences": sentences / len(predictions),
        "summary_words": mean("words"),
        "lead_overlap": float(100 * np.sum(chosen < _LEAD) / sentences) if len(chosen) else None,
    }
