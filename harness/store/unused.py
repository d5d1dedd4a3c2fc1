"""What a run folder holds that no row uses."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import InputError
from harness.core.files import is_sealed
from harness.store.folder import RunFolder
from harness.store.records import AttentionCost, Result, Run

_KINDS = {
    "*-seed*": "summaries",
    "test-*": "test documents",
    "trainings/*": "training",
    "scores/*": "sentence scores",
    "metrics/*": "metric values",
    "attention/*": "timing",
    "inputs/*": "copied files",
}


class Unused(NamedTuple):
    path: Path
    kind: str
    size: int


def unused_in(folder: RunFolder) -> list[Unused]:
    """Rows that have left the tables, and come back with their terms, count as rows."""
    if folder.root != folder.path:
        raise InputError(f"{folder.path} is a copy of the tables. Name its run, {folder.root}.")
    runs = [folder.read(), *(copy.read() for copy in folder.copies())]
    used = {(folder.path / path).resolve() for run in runs for path in _used(folder, run)}
    used |= {parent for path in used for parent in path.parents}
    timed = [cost for run in runs if run.attention for cost in run.attention.costs]
    cells, found = (folder.path / "cells").resolve(), dict[Path, Unused]()
    for pattern, kind in _KINDS.items():
        for path in sorted(cells.glob(pattern)):
            is_ours = path.is_dir() and path == path.resolve()  # what a link leads to is the user's
            if is_ours and path not in used and not (kind == "timing" and _cost_in(path) in timed):
                size = sum(file.lstat().st_size for file in path.rglob("*") if file.is_file())
                found[path] = Unused(path, kind + ", unfinished" * (not is_sealed(path)), size)
    return [*found.values()]


def _used(folder: RunFolder, run: Run) -> Iterator[Path | str]:
    yield Path(run.data.test).parent
    for result in (*run.results, *_further_seeds(folder, run)):
        yield from (result.cell, result.provenance.inputs, *result.uses)
        yield from (folder.values_folder(result, metric).resolve() for metric in run.metrics)
        if result.training:
            yield result.training.folder
        if not result.uses:
            yield from _may_use(folder, result)


def _further_seeds(folder: RunFolder, run: Run) -> Iterator[Result]:
    """Those of the same rows, which a larger --seeds brings back."""
    for path in folder.path.glob("cells/*-seed*"):
        if stored := folder.stored_result(str(path.relative_to(folder.path))):
            terms = stored.system, stored.settings
            seeds = [row.seed for row in run.results if (row.system, row.settings) == terms]
            if seeds and stored.seed > max(seeds):
                yield stored


def _may_use(folder: RunFolder, result: Result) -> Iterator[Path]:
    """Format 1 did not record which scores a row came from."""
    scores = (folder.path / "cells" / "scores").resolve()
    return (path for path in scores.glob("*") if path.name.rpartition("-")[0] == result.base)


def _cost_in(folder: Path) -> AttentionCost | None:
    with suppress(OSError, ValueError):
        return AttentionCost.model_validate_json((folder / "attention.json").read_bytes())
    return None
