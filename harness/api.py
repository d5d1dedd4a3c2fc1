"""The Python API. Bad input raises `InputError`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from harness.data.text import holds_lists_of_sentences, read_alternatives, read_field
from harness.errors import InputError
from harness.folder import RunFolder
from harness.options import Profile, RunOptions, Scale
from harness.results import Run
from harness.scorer import Rouge, mean_rouge
from harness.settings import checked
from harness.shadowing import own_packages
from harness.summarizer import Summarizer, Summary

PathName = str | PathLike[str]
Text = str | Sequence[str]


def run_suite(
    suite: PathName = "paper-tables",
    *,
    scale: Scale | None = None,
    data: PathName | None = None,
    url_lists: PathName | None = None,
    columns: Mapping[str, str] | None = None,
    systems: Sequence[str] | None = None,
    limit: int | None = None,
    seeds: int = 1,
    rouge: Profile | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Sequence[PathName] = (),
    checkpoints: Sequence[PathName] = (),
    outputs: Mapping[str, PathName] | None = None,
    ray: str | None = None,
    out: PathName | None = None,
) -> Run:
    """As `harness run`, with progress on stderr. A failed cell is a result with that status."""
    given = {name: value for name, value in locals().items() if value is not None}
    given |= {"suite": fspath(suite), "data": data and fspath(data)}
    with own_packages():
        from harness.cli.session import run_and_report

        return run_and_report(checked(RunOptions, given, "Bad option"))[0]


def score(
    predictions: Sequence[Text],
    references: Sequence[Text | Sequence[Text]],
    rouge: Profile | None = None,
) -> Rouge:
    """A summary is text or a list of sentences. Several references are a list of such lists."""
    found = [
        read_field(summary, place, "summary").sentences()
        for place, summary in _placed(predictions, "predictions")
    ]
    wanted = [_references(*each) for each in _placed(references, "references")]
    return mean_rouge(found, wanted, rouge)


def summarize(
    text: Text,
    *,
    system: str | None = None,
    checkpoint: PathName | None = None,
    sentences: int | None = None,
    plugins: Sequence[PathName] = (),
) -> Summary:
    """With LexRank by default. The latest system stays loaded for the next call."""
    folder = Path(checkpoint).resolve() if checkpoint else None
    content = folder and [(path.name, path.stat().st_mtime_ns) for path in sorted(folder.glob("*"))]
    with own_packages():
        return _summarizer(system, folder, sentences, tuple(map(Path, plugins)), str(content))(text)


def load_results(folder: PathName) -> Run:
    """A run folder's `results.json`."""
    return RunFolder(Path(folder)).read()


def _placed(summaries: Sequence[Any], name: str) -> list[tuple[str, Any]]:
    if isinstance(summaries, str | Mapping):
        raise InputError(f"`{name}` must be a list, with a summary for each document.")
    return [(f"{name}[{index}]", summary) for index, summary in enumerate(summaries)]


def _references(place: str, value: Any) -> list[list[str]]:
    if holds_lists_of_sentences(value):
        return [text.sentences() for text in read_alternatives(value, place)] or [[]]
    return [read_field(value, place, "reference").sentences()]


@lru_cache(1)
def _summarizer(
    system: str | None,
    checkpoint: Path | None,
    sentences: int | None,
    plugins: tuple[Path, ...],
    _: str,
) -> Summarizer:
    """The last argument changes with the checkpoint's files."""
    return Summarizer(system, checkpoint, sentences, plugins)
