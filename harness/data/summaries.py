"""Files of summaries: system outputs made elsewhere, and references for `harness score`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.data.records import FORMATS, format_of, read_records
from harness.data.rows import MOST_CHARACTERS, MOST_REFERENCE_CHARACTERS, check_size, texts_of
from harness.data.sentences import split_sentences, tidy
from harness.errors import InputError
from harness.files import read_text

Summaries = dict[str, list[str]]

_COLUMNS = ("summary", "highlights", "prediction", "reference", "abstract")
_SENTENCE_MARK = re.compile(r"<q>|</?t>|<n>")  # PreSumm's, the pointer-generator's and PEGASUS's


def read_summaries(path: Path, limit: int = MOST_CHARACTERS) -> Summaries:
    """Sentences by id. In a text file, a line is a summary and its number is the id."""
    summaries: Summaries = {}
    for place, identifier, value in _records(path) if format_of(path) in FORMATS else _lines(path):
        if identifier in summaries:
            raise InputError(f"{place}: the id {identifier!r} is repeated. Give each row its own.")
        texts = texts_of(value, place, "summary")
        check_size(texts, limit, place, "summary")
        summaries[identifier] = tidy(texts, place)
    if not any(summaries.values()):
        raise InputError(f"{path} holds no summaries. Check the file.")
    return summaries


def read_pairs(predictions: Path, references: Path) -> tuple[list[list[str]], list[list[str]]]:
    wanted = read_summaries(references, MOST_REFERENCE_CHARACTERS)
    _drop_last_blank_lines(wanted, references, keep=1)
    if empty := [identifier for identifier, sentences in wanted.items() if not sentences]:
        raise InputError(f"{references}: the reference {empty[0]!r} is empty. Fill or remove it.")
    found = read_summaries(predictions)
    _drop_last_blank_lines(found, predictions, keep=len(wanted))  # a prediction may be empty
    if extra := [identifier for identifier in found if identifier not in wanted]:
        raise _unpaired(references, extra, str(predictions))
    return paired(found, predictions, list(wanted), str(references)), list(wanted.values())


def paired(summaries: Summaries, path: Path, ids: Sequence[str], owner: str) -> list[list[str]]:
    """A summary for each of `ids`, in their order."""
    if missing := [identifier for identifier in ids if identifier not in summaries]:
        raise _unpaired(path, missing, owner)
    return [summaries[identifier] for identifier in ids]


def _drop_last_blank_lines(summaries: Summaries, path: Path, keep: int) -> None:
    if format_of(path) not in FORMATS:
        while len(summaries) > keep and not summaries[str(len(summaries))]:
            summaries.popitem()


def _unpaired(path: Path, ids: list[str], owner: str) -> InputError:
    key = "id" if format_of(path) in FORMATS else "line"
    return InputError(
        f"{path} is missing {len(ids):,} of the {key}s in {owner} (the first: {ids[0]!r}). Give "
        "both the same documents."
    )


def _records(path: Path) -> Iterator[tuple[str, str, object]]:
    for place, fields in read_records(path, ("id", *_COLUMNS)):
        # In a cell's documents.jsonl, `sentences` is the summary. Elsewhere it is the article.
        names = (*_COLUMNS, "sentences") if "indices" in fields and "rouge1" in fields else _COLUMNS
        column = next((name for name in names if name in fields), None)
        if column is None or fields.get("id") in (None, ""):
            raise InputError(
                f"{place}: no {'id' if column else 'summary'} among {list(fields)}. "
                "Each row needs an `id` and a `summary`."
            )
        yield place, str(fields["id"]).strip(), fields[column]


def _lines(path: Path) -> Iterator[tuple[str, str, object]]:
    for number, line in enumerate(read_text(path).removesuffix("\n").split("\n"), 1):
        place = f"{path}, line {number}"
        check_size([line], MOST_CHARACTERS, place, "summary")
        marked = _SENTENCE_MARK.split(line)
        yield place, str(number), marked if len(marked) > 1 else split_sentences([line])
