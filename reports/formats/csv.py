"""Every table of a report as one long CSV table: a line for each cell, with unrounded numbers."""

import csv
import io
import math

from harness.reports.model import Report, Table
from harness.reports.text import printable

_HEADER = ("table", "group", "row", "column", "value", "low", "high", "marks", "text", "signature")


def render(report: Report) -> str:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_HEADER)
    for table in report.blocks(Table):
        for row in table.rows:
            for column, cell in zip(table.columns[1:], row.cells[1:], strict=True):
                if not cell.text:
                    continue
                place = map(_text, (table.name, row.group, row.cells[0].text, column.full_name))
                numbers = map(_number, (cell.value, *(cell.interval or (None, None))))
                text = _text(cell.text) if cell.value is None else ""
                writer.writerow(
                    [
                        *place,
                        *numbers,
                        row.cells[0].marks + cell.marks,
                        text,
                        _text(row.signature or table.signature),
                    ]
                )
    return file.getvalue()


def _number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else repr(float(value))


def _text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from reading the text as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
