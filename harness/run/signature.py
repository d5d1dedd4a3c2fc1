"""The line that says how a score was made."""

from collections.abc import Mapping
from typing import Any

from harness.results import Result, Run


def selection_name(settings: Mapping[str, Any]) -> str:
    if not settings:
        return "its own"
    blocking = "+blocking" if settings["blocking"] else ""
    floor = "" if settings["least_score"] is None else f"+from-{settings['least_score']}"
    return f"top-{settings['sentences']}{floor}{blocking},{settings['order']}-order"


def signature(run: Run, result: Result) -> str:
    parts = {
        "data": run.data.name,
        "documents": result.documents,
        "scale": run.scale,
        "splitter": run.data.splitter,
        "rouge": run.rouge,
        **({"references": f"best-of-{most}"} if (most := run.data.most_references) > 1 else {}),
        "selection": selection_name(result.settings),
        "encoder": result.description.encoder or "none",
        "seed": result.seed,
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())
