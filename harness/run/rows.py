"""A row of the tables: its signature, what made it, and its cell in the run folder."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from harness.core.digest import digest
from harness.metrics import evaluation
from harness.store.folder import RunFolder
from harness.store.records import Provenance, Result, Run


def selection_name(settings: Mapping[str, Any]) -> str:
    if not settings:
        return "its own"
    blocking = "+blocking" if settings["blocking"] else ""
    floor = "" if settings["least_score"] is None else f"+from-{settings['least_score']}"
    return f"top-{settings['sentences']}{floor}{blocking},{settings['order']}-order"


def signed(run: Run, result: Result, key: str, **provenance: Any) -> Result:
    """`key` stands for all that made its sentence scores."""
    most = run.data.most_references
    parts = {
        "data": run.data.name,
        "documents": result.documents,
        "scale": run.scale,
        "splitter": run.data.splitter,
        "rouge": run.rouge,
        **({"references": f"best-of-{most}"} if most > 1 else {}),
        "selection": selection_name(result.settings),
        "encoder": result.description.encoder or "none",
        "seed": result.seed,
        "key": key[:8],
    }
    made = Provenance(
        command=run.command,
        inputs=run.inputs,
        time=datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"),
        release=run.environment["harness"],
        splitter=run.data.splitter,
        summary_length=run.data.summary_length,
        **provenance,
    )
    signature = "|".join(f"{name}:{value}" for name, value in parts.items())
    return result.model_copy(update={"signature": signature, "provenance": made})


def with_cell(
    run: Run, folder: RunFolder, result: Result, inputs: object, predict: Callable[[], pa.Table]
) -> Result:
    """With its means. The summaries are made and stored, unless those of the same `inputs` are."""
    key = digest(inputs, result.corpus, run.rouge, evaluation.VERSION)
    corpus = re.sub(r"[^\w.-]+", "_", result.corpus, flags=re.ASCII)  # a `source` may be any text
    cell = f"cells/{result.system}-{corpus}-seed{result.seed}-{key}"
    stored = folder.stored_result(cell)
    predictions = folder.predictions(stored) if stored else predict()
    result = result.model_copy(update={"cell": cell, **evaluation.means_of(predictions)})
    if stored:
        first = stored.provenance.model_dump(include={"command", "inputs", "time", "release"})
        result.provenance = result.provenance.model_copy(update=first)
    else:
        folder.write_predictions(result, predictions)
    return result
