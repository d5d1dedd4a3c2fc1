"""From sentence scores to summaries and their values: for cells, validations and trials alike."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from harness.core.documents import Documents
from harness.core.metric import STANDARD, Sentences
from harness.core.selection import select_all
from harness.core.settings import USUAL_LENGTH, SystemSettings
from harness.core.system import Scores
from harness.core.tokens import offsets_of
from harness.metrics import rouge

VERSION = 1  # raised whenever selection or a standard metric changes a value

_PARTS = {"_precision": 0, "_recall": 1, "": 2}
PREDICTIONS = pa.schema(
    {
        "id": pa.string(),
        "indices": pa.list_(pa.int64()),
        "sentences": pa.list_(pa.string()),
        "words": pa.int64(),
        **{name + part: pa.float64() for name in STANDARD for part in sorted(_PARTS)},
    }
)


def evaluate(
    scores: Sequence[Scores], documents: Documents, rule: SystemSettings, profile: str
) -> pa.Table:
    indices = select_all(scores, documents, rule)
    pairs = zip(documents.sentences, indices, strict=True)
    summaries = [[sentences[index] for index in row] for sentences, row in pairs]
    return predictions_of(documents, indices, summaries, profile)


def predictions_of(
    documents: Documents,
    indices: Sequence[Sequence[int]],
    summaries: Sequence[Sentences],
    profile: str,
) -> pa.Table:
    values = 100 * rouge.score_texts(summaries, documents.references, profile)
    columns: dict[str, Any] = {"id": documents.ids, "indices": indices, "sentences": summaries}
    columns["words"] = [sum(len(sentence.split()) for sentence in each) for each in summaries]
    for row, name in enumerate(STANDARD):
        columns |= {name + part: values[:, row, column] for part, column in _PARTS.items()}
    return pa.table(columns, PREDICTIONS)


def with_scores(predictions: pa.Table, scores: Sequence[Scores]) -> pa.Table:
    """With each sentence's score, and null for one that may not be chosen."""
    flat = np.concatenate(scores).astype(float)
    starts = offsets_of([len(each) for each in scores])
    values = pa.array([x if math.isfinite(x) else None for x in flat.tolist()], pa.float64())
    return predictions.append_column("scores", pa.ListArray.from_arrays(starts.tolist(), values))


def standard_values(predictions: pa.Table) -> np.ndarray:
    """(documents, standard metrics)"""
    # Arrow's own conversion to NumPy would import pandas.
    return np.array([predictions[name].to_pylist() for name in STANDARD]).T


def means_of(predictions: pa.Table) -> dict[str, Any]:
    """The fields of a `Result` that derive from its predictions."""

    def mean(column: str) -> float:
        return float(predictions[column].to_numpy().mean())

    chosen = predictions["indices"].combine_chunks().flatten().to_numpy()
    sentences = len(predictions["sentences"].combine_chunks().flatten())
    in_lead = 100 * np.sum(chosen < USUAL_LENGTH)
    return {
        **{name: mean(name) for name in STANDARD},
        "precision": {name: mean(f"{name}_precision") for name in STANDARD},
        "recall": {name: mean(f"{name}_recall") for name in STANDARD},
        "summary_sentences": sentences / len(predictions),
        "summary_words": mean("words"),
        "lead_overlap": float(in_lead / sentences) if len(chosen) else None,
    }
