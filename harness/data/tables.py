"""CSV and TSV files, with any separator and any title above the header."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from harness.core.errors import InputError
from harness.core.files import open_text

_TITLE_LINES = 20  # how far down the header may lie


def read_table(path: Path, header_names: Collection[str]) -> Iterator[tuple[str, object]]:
    csv.field_size_limit(1 << 30)
    with open_text(path) as file:
        above, separator, header = _find_header(path, [*islice(file, _TITLE_LINES)], header_names)

        def body() -> Iterator[str]:
            file.seek(0)
            return islice(file, above, None)

        if separator == "\t" and all(_fills(line, header) for line in body()):
            rows: Iterable[tuple[int, list[str]]] = enumerate(map(_tab_cells, body()), 1)
        else:
            reader = csv.reader(body(), delimiter=separator, strict=True)
            rows = ((reader.line_num, cells) for cells in reader)
        line = above + 1
        try:
            for lines_read, cells in rows:
                if any(map(str.strip, cells[len(header) :])) or (
                    len(cells) < len(header) and any(map(str.strip, cells))
                ):
                    raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                if any(map(str.strip, cells)):
                    yield f"line {line}", dict(zip(header, cells, strict=False))
                line = above + lines_read + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: malformed row ({error}). Quote each cell that holds "
                f"{separator!r}, a quote or a line break."
            ) from None


def _fills(line: str, header: list[str]) -> bool:
    """Whether a line is a whole row. If all are, no quote mark can join two of them."""
    return len(header) > 1 and (line.count("\t") >= len(header) - 1 or not line.strip())


def _tab_cells(line: str) -> list[str]:
    """Many tools quote nothing in a TSV file, so a cell may simply open with a quotation."""
    try:
        return next(csv.reader([line], delimiter="\t", strict=True))
    except csv.Error:
        return line.rstrip("\r\n").split("\t")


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
            f"{path} has no header row with a known column, such as article, summary or "
            "prediction. Add one, or name yours with --columns."
        )
    if repeated := [cell for cell in cells if cell in names and cells.count(cell) > 1]:
        raise InputError(
            f"{path}, line {number}: two columns are named {repeated[0]!r}. Rename one."
        )
    return number, separator, cells
