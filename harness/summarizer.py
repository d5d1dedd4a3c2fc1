"""Summarizing a user's own text, with an untrained system or a checkpoint."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import rouge
from harness.checkpoint import Checkpoint
from harness.data.documents import Documents
from harness.data.prepare import prepare_batch
from harness.data.rows import MOST_CHARACTERS, Row, check_size, texts_of
from harness.errors import InputError, unknown
from harness.plugins import known_systems, load_class
from harness.selection import picks_needed, select_all
from harness.settings import checked
from harness.system import TrainedSystem, checked_scores

_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")


class Summary(NamedTuple):
    indices: list[int]
    sentences: list[str]
    document_sentences: int
    truncated: bool  # the system could not read the whole text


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
        settings = {}
        if checkpoint:
            record = Checkpoint.read(checkpoint)
            system, settings = record.system, record.portable_settings
        name, known = system or "lexrank", known_systems(plugins)
        if name not in known:
            raise unknown("system", name, known)
        cls = load_class(known[name].location)
        if cls.sees_references:
            raise InputError(f"{name} needs a reference summary. Choose another system.")
        if sentences is not None:
            settings["sentences"] = sentences
        self._system = cls(checked(cls.Settings, settings, f"Bad setting for {name}"))
        self._system.name = name
        if isinstance(self._system, TrainedSystem):
            if not checkpoint:
                raise InputError(
                    f"{name} must be trained first. Give --checkpoint a folder from a run: "
                    "RUN/cells/trainings/NAME/checkpoint."
                )
            self._system.load(checkpoint)

    def __call__(self, text: str | Sequence[str], place: str = "The text") -> Summary:
        """A list is taken as sentences. A string is split, and a blank line ends a sentence."""
        system, whole = self._system, isinstance(text, str)
        passages = _PARAGRAPH_BREAK.split(text) if isinstance(text, str) else list(text)
        passages = texts_of(passages, place, "article")
        if not passages:
            raise InputError(f"{place} is empty. Give some text to summarize.")
        check_size(passages, MOST_CHARACTERS, place, "article")
        row = Row(place, "text", None, passages, not whole, [])
        table = prepare_batch([row], _profile_for(passages))
        if isinstance(system, TrainedSystem):
            table = table.append_column("subwords", system.vocabulary.encode(Documents(table)))
        documents = Documents(table).blind()
        scores = checked_scores(system, documents, picks_needed(system.settings))
        [indices] = select_all(scores, documents, system.settings)
        [sentences] = documents.sentences
        chosen = [sentences[index] for index in indices]
        return Summary(indices, chosen, len(sentences), bool(system.truncated(documents)))


def _profile_for(passages: list[str]) -> str:
    """The words that runs use by default, unless that would drop the text's script."""
    try:
        rouge.check_script([passages], "rouge-score")
    except InputError:
        return "unicode"
    return "rouge-score"
