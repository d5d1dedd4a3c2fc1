"""Files as users save them, read as records with lower-case keys."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from harness.core.errors import InputError
from harness.core.files import not_utf8, open_text
from harness.data.tables import read_table
from harness.data.text import Lines

_TARGETS = {".source": ".target", ".src": ".tgt"}
_XSUM_HEADING = re.compile(r"^\[(?:SN|XSUM)\]([A-Z-]+)\[(?:SN|XSUM)\]", re.MULTILINE)


class Record(NamedTuple):
    file: str
    place: str  # where it stands, for messages
    fields: dict[str, Any]


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def holds_rows(path: Path) -> bool:
    """As against text. Plain text is also saved as `.source` or `.summary`."""
    return format_of(path) in FORMATS.keys() - {*_TARGETS, ".summary"}


def target_of(path: Path) -> Path | None:
    """The file that holds the references of a `.source` file's lines."""
    suffix = format_of(path)
    if suffix not in _TARGETS:
        return None
    at = path.name.lower().rindex(suffix)
    target = path.with_name(path.name[:at] + _TARGETS[suffix] + path.name[at + len(suffix) :])
    if not target.is_file():
        raise InputError(f"{path} has no {target.name} beside it, with a reference a line. Add it.")
    return target


def read_records(path: Path, header_names: Collection[str]) -> Iterator[Record]:
    """A table's header is its first row that holds one of `header_names`."""
    with _reading(path):
        if format_of(path) not in FORMATS:
            raise InputError(
                f"Cannot tell the format of {path}. Name it with one of {', '.join(FORMATS)}."
            )
        name = str(path)
        for place, fields in FORMATS[format_of(path)](path, header_names):
            yield record_at(name, place, fields)


def read_lines(path: Path) -> Iterator[str]:
    with _reading(path), open_text(path) as file:
        yield from (line.rstrip("\r\n") for line in file)


def record_at(file: str, place: str, fields: object) -> Record:
    place = f"{file}, {place}"
    if isinstance(fields, str):  # as in a JSON list of predictions
        fields = {"summary": fields}
    if not isinstance(fields, dict):
        raise InputError(f"{place}: expected an object with named fields. Fix or remove the row.")
    return Record(file, place, {key.strip().lower(): value for key, value in fields.items()})


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        yield
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged ({error}). Fetch or export it again.") from None


_Rows = Iterator[tuple[str, object]]


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: malformed JSON ({error.msg}, column "
            f"{error.colno}). Fix or remove the row."
        ) from None


def _json(path: Path, _: Collection[str]) -> _Rows:
    """JSON Lines or one JSON value: tools save either under either suffix."""
    with open_text(path) as file:
        opening = next((line.strip() for line in file if line.strip()), "")
        file.seek(0)
        if opening.startswith("[") or opening == "{":
            content = _parse(file.read(), path, 1)
            for number, fields in enumerate(content if isinstance(content, list) else [content], 1):
                yield f"item {number}", fields
            return
        for number, line in enumerate(file, 1):
            if text := line.strip():
                yield f"line {number}", _parse(text, path, number)


def _parquet(path: Path, _: Collection[str]) -> _Rows:
    # Unbuffered, a whole row group would be read at once.
    batches = pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False).iter_batches(256)
    for number, fields in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
        yield f"row {number}", fields


def _pairs(path: Path, _: Collection[str]) -> _Rows:
    target = target_of(path)
    assert target is not None
    for number, pair in enumerate(zip_longest(read_lines(path), read_lines(target)), 1):
        if None not in pair:
            yield f"line {number}", {"article": pair[0], "target": pair[1]}
        elif (pair[0] or pair[1] or "").strip():
            raise InputError(
                f"Only one of {path} and {target.name} has a line {number}. They pair by order, so "
                "give both the same documents."
            )


def _story(path: Path, _: Collection[str]) -> _Rows:
    article, *highlights = "\n".join(read_lines(path)).split("@highlight")
    yield "line 1", _document(path, article) | {"highlights": highlights}


def _xsum(path: Path, _: Collection[str]) -> _Rows:
    parts = _XSUM_HEADING.split("\n".join(read_lines(path)))
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    summary = sections.get("FIRST-SENTENCE", sections.get("INTRODUCTION"))
    if summary is None or "RESTBODY" not in sections:
        raise InputError(f"{path} lacks XSum's FIRST-SENTENCE or RESTBODY heading. Remove it.")
    yield "line 1", _document(path, sections["RESTBODY"]) | {"summary": summary}


def _document(path: Path, article: str) -> dict[str, Any]:
    return {"id": path.name.split(".")[0], "article": Lines(article.splitlines())}


ONE_DOCUMENT = (".story", ".summary")
FORMATS: dict[str, Callable[[Path, Collection[str]], _Rows]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    ".parquet": _parquet,
    **dict.fromkeys((".csv", ".tsv"), read_table),
    **dict.fromkeys(_TARGETS, _pairs),
    ".story": _story,
    ".summary": _xsum,
}
