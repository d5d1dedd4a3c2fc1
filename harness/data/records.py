"""Files as users save them, read as records with lower-case keys."""

import csv
import gzip
import json
import zlib
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from harness.errors import InputError
from harness.files import not_utf8

_TITLE_LINES = 20  # how far down a table's header may lie


class Record(NamedTuple):
    place: str  # where it stands, for messages
    fields: dict[str, Any]


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_records(path: Path, header_names: Collection[str]) -> Iterator[Record]:
    """A table's header is its first row that holds one of `header_names`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if format_of(path) not in FORMATS:
        raise InputError(
            f"Cannot tell the format of {path}. Name it with one of {', '.join(FORMATS)}."
        )
    try:
        for place, fields in FORMATS[format_of(path)](path, header_names):
            yield record_at(f"{path}, {place}", fields)
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged ({error}). Fetch or export it again.") from None


def record_at(place: str, fields: object) -> Record:
    if not isinstance(fields, dict):
        raise InputError(f"{place}: expected an object with named fields. Fix or remove the row.")
    return Record(place, {key.strip().lower(): value for key, value in fields.items()})


_Rows = Iterator[tuple[str, object]]


def _open(path: Path) -> IO[str]:
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", newline="")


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
    with _open(path) as file:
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
    batches = pq.ParquetFile(path).iter_batches(1024)
    for number, fields in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
        yield f"row {number}", fields


def _table(path: Path, header_names: Collection[str]) -> _Rows:
    csv.field_size_limit(1 << 30)
    with _open(path) as file:
        top = list(islice(file, _TITLE_LINES))
        above, separator, header = _find_header(path, top, header_names)
        rows = csv.reader(chain(top[above:], file), delimiter=separator, strict=True)
        line = above + 1
        try:
            for cells in rows:
                if any(map(str.strip, cells[len(header) :])) or (
                    len(cells) < len(header) and any(map(str.strip, cells))
                ):
                    raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                if any(map(str.strip, cells)):
                    yield f"line {line}", dict(zip(header, cells, strict=False))
                line = above + rows.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: malformed row ({error}). Quote each cell that holds "
                f"{separator!r}, a quote or a line break."
            ) from None


def _find_header(path: Path, top: list[str], names: Collection[str]) -> tuple[int, str, list[str]]:
    found = []
    for number, line in enumerate(top, 1):
        for separator in ",\t;|":
            cells = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator))]
            while cells and not cells[-1]:
                cells.pop()
            found.append((sum(cell in names for cell in cells), number, separator, cells))
    # A title may itself be a column's name, so the line that holds the most names wins.
    matches, number, separator, cells = max(found, key=lambda f: f[0], default=(0, 0, "", []))
    if not matches:
        raise InputError(
            f"{path} has no header row with a known column ({', '.join(names)}). Add one, or name "
            "yours with --columns."
        )
    if repeated := [cell for cell in cells if cell in names and cells.count(cell) > 1]:
        raise InputError(
            f"{path}, line {number}: two columns are named {repeated[0]!r}. Rename one."
        )
    return number, separator, cells


def _story(path: Path, _: Collection[str]) -> _Rows:
    with _open(path) as file:
        article, *highlights = file.read().split("@highlight")
    fields = {
        "id": path.name.split(".")[0],
        "article": Lines(article.splitlines()),
        "highlights": highlights,
    }
    yield "line 1", fields


class Lines(list[str]):
    """Lines that each end a sentence, and may hold several."""


FORMATS: dict[str, Callable[[Path, Collection[str]], _Rows]] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".parquet": _parquet,
    ".csv": _table,
    ".tsv": _table,
    ".story": _story,
}
