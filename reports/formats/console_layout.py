"""Fitting a table to a terminal's width, so that no number is cut or wrapped."""

from dataclasses import replace
from itertools import groupby

from rich.cells import cell_len
from rich.text import Text

from harness.reports.model import Row, Table
from harness.reports.text import printable

GAP = 2
_LONGEST_WORD = 26  # a text column is not kept wider than this for the sake of one word
_STYLES = {"plain": "", "strong": "bold", "faint": "dim", "alert": "red"}


def cell_texts(table: Table) -> list[list[Text]]:
    """The cells by column, padded so that decimal points line up."""
    columns = []
    for index in range(len(table.columns)):
        cells = [row.cells[index] for row in table.rows]
        tail = max((len(cell.margin + cell.marks) for cell in cells), default=0)
        texts = []
        for cell in cells:
            text = Text.assemble((printable(cell.text), _STYLES[cell.style]))
            if cell.value is not None:
                padding = " " * (tail - len(cell.margin + cell.marks))
                text.append(cell.margin, "dim").append(cell.marks + padding)
            else:
                text.append(cell.marks)
            texts.append(text)
        columns.append(texts)
    return columns


def _width_ranges(table: Table) -> list[tuple[int, int]]:
    """The least and the most that each column can use."""
    ranges = []
    for column, texts in zip(table.columns, cell_texts(table), strict=True):
        name = printable(column.name)
        contents = max((text.cell_len for text in texts), default=1)
        least = max(map(cell_len, name.split()), default=1)
        if column.numeric:
            least = max(least, contents)
        else:
            words = (word for text in texts for word in text.plain.replace("+", " +").split())
            longest = max(map(cell_len, words), default=1)
            least = max(least, min(longest + 1, contents, _LONGEST_WORD))
        ranges.append((least, max(contents, cell_len(name), least)))
    end = 0
    for group, span in table.column_groups():
        end += span
        width = sum(least + GAP for least, _ in ranges[end - span : end]) - GAP
        if group and (short := cell_len(printable(group)) + 2 - width) > 0:
            least, most = ranges[end - 1]
            ranges[end - 1] = least + short, max(least + short, most)
    return ranges


def column_widths(table: Table, available: int) -> list[int]:
    """Spare room goes to the row names, then evenly to the other text, then to the headings."""
    ranges = _width_ranges(table)
    widths = [least for least, _ in ranges]
    spare = available - sum(widths) - GAP * (len(widths) - 1)
    text_columns = [index for index, column in enumerate(table.columns) if not column.numeric]
    if ranges[0][1] <= min(widths[0] + spare, _LONGEST_WORD):
        spare -= ranges[0][1] - widths[0]
        widths[0] = ranges[0][1]
    while spare > 0 and (short := [i for i in text_columns if widths[i] < ranges[i][1]]):
        widths[min(short, key=widths.__getitem__)] += 1
        spare -= 1
    wanted = [most for _, most in ranges]
    return wanted if sum(wanted) - sum(widths) <= spare else widths


def split_to_fit(table: Table, available: int) -> list[Table]:
    """Tables that fit, each with the row names. Columns under one heading stay together."""
    needs = [least + GAP for least, _ in _width_ranges(table)]
    room = available + GAP - needs[0]
    units: list[list[int]] = []
    kinds = [(column.group, column.numeric) for column in table.columns]
    for _, run in groupby(range(1, len(needs)), kinds.__getitem__):
        indices = list(run)
        units += [indices] if sum(needs[i] for i in indices) <= room else [[i] for i in indices]
    parts: list[list[int]] = [[]]
    for unit in units:
        if parts[-1] and sum(needs[i] for i in parts[-1] + unit) > room:
            parts.append([])
        parts[-1] += unit
    return [
        replace(
            table,
            columns=[table.columns[i] for i in (0, *part)],
            rows=[
                Row([row.cells[i] for i in (0, *part)], row.group)
                for row in table.rows
                if part is parts[0] or any(row.cells[i].text for i in part)
            ],
        )
        for part in parts
    ]
