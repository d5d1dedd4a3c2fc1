"""Summarizing a user's own text, with an untrained system or a checkpoint."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from harness.core import registry
from harness.core.documents import Documents
from harness.core.errors import InputError, failures_of, unknown
from harness.core.forks import forked_map
from harness.core.hub import checkpoint_folder
from harness.core.plugins import Plugin
from harness.core.processes import core_count
from harness.core.selection import picks_needed, select_all
from harness.core.settings import checked
from harness.core.system import checked_scores
from harness.data.prepare import prepare_batch
from harness.data.rows import Row
from harness.data.text import read_field
from harness.metrics import rouge
from harness.store.checkpoint import Checkpoint, load

_BATCH_CHARACTERS = 1_000_000
_BATCH_ROWS = 1_000
_MOST_PROCESSES = 8  # each has a batch's working memory


class Summary(NamedTuple):
    indices: list[int]
    sentences: list[str]
    document_sentences: int
    truncated: bool  # the system could not read the whole text


class Extract(NamedTuple):
    summary: Summary
    scores: list[float | None]  # of every sentence; None for one that is ruled out


_EMPTY = Extract(Summary([], [], 0, False), [])


class Summarizer:
    def __init__(
        self,
        system: str | None = None,
        checkpoint: Path | None = None,
        sentences: int | None = None,
        plugins: Sequence[Path] = (),
    ) -> None:
        if system and checkpoint:
            raise InputError(
                "Give a system or a checkpoint, not both: a checkpoint names its system."
            )
        name, known, settings = system or "lexrank", registry.known("system", plugins), {}
        if checkpoint:
            checkpoint = checkpoint_folder(checkpoint)
            record = Checkpoint.read(checkpoint)
            name, settings = (
                record.system,
                record.settings_for(record.entry_among(known).cls.Settings),
            )
        if name not in known:
            raise unknown("system", name, known)
        if sentences is not None:
            settings["sentences"] = sentences
        self.entry = known[name]
        with failures_of(name), self.entry.running() as cls:
            if cls.sees_references:
                raise InputError(f"{name} needs a reference summary. Choose another system.")
            if cls.is_trained() and not checkpoint:
                raise InputError(
                    f"{name} must be trained first. Give --checkpoint a folder from a run: "
                    "RUN/cells/trainings/NAME/checkpoint."
                )
            self._system = cls(checked(cls.Settings, settings, f"Bad setting for {name}"))
            self._system.name = name
            if checkpoint:
                load(self._system, checkpoint)
            else:
                self._system.download()

    def __call__(self, text: str | Sequence[str], place: str = "The text") -> Summary:
        row = Row(1, "text", None, read_field(text, place, "article"), [])
        if not row.article.pieces:
            raise InputError(f"{place} is empty. Give some text to summarize.")
        return self._extracts([row])[0].summary

    def each(self, rows: Iterable[Row]) -> Iterator[tuple[str, Extract]]:
        """In order, with only a few batches in memory. An empty article has an empty summary."""
        # A plugin may keep state, and neither it nor a GPU's context can be trusted to a fork.
        forks = not (self.entry.plugin or self._system.cuda())
        processes = min(core_count(), _MOST_PROCESSES) if forks else 1
        return chain.from_iterable(forked_map(self._by_id, _batches(rows), processes))

    def _by_id(self, batch: list[Row]) -> list[tuple[str, Extract]]:
        extracts = iter(self._extracts([row for row in batch if row.article.pieces]))
        return [(row.id, next(extracts) if row.article.pieces else _EMPTY) for row in batch]

    def _extracts(self, rows: list[Row]) -> list[Extract]:
        if not rows:
            return []
        system, documents = self._system, _prepared(rows)
        if "subwords" in system.needs:
            documents = system.vocabulary.attached(documents)
        with failures_of(system.name), self.entry.running():
            scores = checked_scores(system, documents, picks_needed(system.settings))
            cut = system.truncated(documents).tolist()
        chosen = select_all(scores, documents, system.settings)
        return [
            Extract(
                Summary(
                    indices,
                    [sentences[index] for index in indices],
                    len(sentences),
                    cut[row],
                ),
                [score if isfinite(score) else None for score in scores[row].tolist()],
            )
            for row, (indices, sentences) in enumerate(
                zip(chosen, documents.sentences, strict=True)
            )
        ]


def summarize(
    text: str | Sequence[str],
    *,
    system: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    sentences: int | None = None,
    plugins: Sequence[str | PathLike[str]] = (),
) -> Summary:
    """With LexRank by default. The latest system stays loaded until one of its files changes."""
    folder = Path(checkpoint) if checkpoint else None
    files = (
        [(str(path.resolve()), path.stat().st_mtime_ns) for path in folder.glob("*")]
        if folder
        else []
    )
    code = [Plugin.of_file(Path(path)).digest for path in plugins]
    return _loaded(system, folder, sentences, tuple(map(Path, plugins)), str([files, code]))(text)


@lru_cache(1)
def _loaded(
    system: str | None,
    checkpoint: Path | None,
    sentences: int | None,
    plugins: tuple[Path, ...],
    content: str,
) -> Summarizer:
    return Summarizer(system, checkpoint, sentences, plugins)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += sum(map(len, row.article.pieces))
        if characters > _BATCH_CHARACTERS or len(batch) == _BATCH_ROWS:
            yield batch
            batch, characters = [], 0
    yield batch


def _prepared(rows: list[Row]) -> Documents:
    """Each article gets the words that suit it, so that its companions change nothing."""

    def profile(row: Row) -> str:
        return rouge.choose_profile(None, [rouge.Damage.of([row.article.pieces])])

    tables = [prepare_batch([*run], name) for name, run in groupby(rows, profile)]
    return Documents(pa.concat_tables(tables)).blind()
