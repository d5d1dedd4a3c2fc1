"""A report in a terminal. A table too wide for it continues below; no number is cut or wrapped."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from reports.model import Cell, Command, Example, Paragraph, Plot, Report, Row, Table
from reports.palette import highlight, superscript
from reports.text import printable

_GAP = 2
_LONGEST_WORD = 26  # a text column is not kept wider than this for the sake of one word
_STYLES = {"plain": "", "strong": "bold", "faint": "dim", "alert": "red"}


def show(report: Report, console: Console) -> None:
    with console:  # one write, not one for each line
        _Printer(console).report(report)


class _Printer:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.printed: list[tuple[Table, set[tuple[Cell, ...]]]] = []

    def report(self, report: Report) -> None:
        self.prose(report.title, "bold")
        for section in report.sections:
            self.console.line()
            self.console.rule(Text(printable(section.title), "bold cyan"), align="left")
            for block in section.blocks:
                self.console.line()
                match block:
                    case Table():
                        self.table(block)
                    case Paragraph(text, warning=True):
                        self.prose(f"Warning: {text}", "bold yellow")
                    case Paragraph(text):
                        self.prose(text)
                    case Command(text):
                        self.console.print(Text(printable(text), "green"), soft_wrap=True)
                    case Plot():
                        self.prose(f"Plot in the saved report: {block.title}", "dim")
                    case Example():
                        self.example(block)

    def prose(self, text: str | Text, style: str = "", bullet: str = "") -> None:
        body = Text(printable(text)) if isinstance(text, str) else text
        width = max(1, self.console.width - len(bullet))
        for index, line in enumerate(body.wrap(self.console, width)):
            self.line([Text(" " * len(bullet) if index else bullet) + line], style)

    def line(self, parts: Sequence[Text], style: str = "") -> None:
        joined = Text(" " * _GAP, style).join(parts)
        joined.rstrip()
        self.console.print(joined, soft_wrap=True)

    def example(self, example: Example) -> None:
        self.prose(example.title, "bold")
        for passage in example.passages:
            self.prose(passage.label, "italic")
            for sentence in passage.sentences:
                text = Text()
                for span in sentence:
                    if span.match is None:
                        text.append(printable(span.text))
                    else:
                        colour = f"#000000 on #{highlight(span.match).background}"
                        text.append(printable(span.text) + superscript(span.match), colour)
                self.prose(text, bullet="  • ")

    def table(self, table: Table) -> None:
        self.prose(table.title, "bold")
        for index, part in enumerate(_split(table, self.console.width)):
            if index:
                self.console.line()
            rows = {tuple(row.cells) for row in part.rows}
            same = (t for t, seen in self.printed if t.columns == part.columns and rows <= seen)
            words_only = not any(column.numeric for column in part.columns)
            if index and words_only and (earlier := next(same, None)):
                names = ", ".join(column.full_name for column in part.columns[1:])
                self.prose(f"{names}: as in {earlier.title.partition('. ')[0]}.", "dim")
            else:
                self.printed.append((part, rows))
                self.grid(part)
        for note in table.notes:
            self.prose(note, "dim", bullet="- ")
        if table.signature:
            self.prose(f"Signature: {table.signature.replace('|', ' | ')}", "dim")

    def grid(self, table: Table) -> None:
        texts = _texts(table)
        widths = _widths(table, self.console.width)
        rule = [Text("─" * (sum(widths) + _GAP * (len(widths) - 1)))]
        self.line(rule, "dim")
        if any(column.group for column in table.columns):
            headings, start = [], 0
            for name, span in table.column_groups():
                heading = Text(f" {printable(name)} " if name else "", "bold")
                width = sum(widths[start : start + span]) + _GAP * (span - 1)
                heading.align("center", width, "·" if name else " ")
                headings.append(heading)
                start += span
            self.line(headings)
        self.row(table, [Text(printable(c.name), "bold") for c in table.columns], widths, True)
        self.line(rule, "dim")
        for index, row in enumerate(table.rows):
            if row.group and (index == 0 or row.group != table.rows[index - 1].group):
                heading = Text.assemble((printable(row.group), "italic cyan"), " ")
                self.prose(heading.append("·" * (len(rule[0]) - heading.cell_len), "dim"))
            self.row(table, [column[index] for column in texts], widths)
        self.line(rule, "dim")

    def row(self, table: Table, texts: list[Text], widths: list[int], header: bool = False) -> None:
        wrapped = []
        for column, text, width in zip(table.columns, texts, widths, strict=True):
            if text.cell_len <= width:
                lines = [text]
            elif column is table.columns[0] and (plus := text.plain.find("+")) > 0:
                lines = [*text[:plus].wrap(self.console, width)]
                lines += (Text(" ") + text[plus:]).wrap(self.console, width)
            else:
                lines = [*text.wrap(self.console, width)]
            wrapped.append(lines)
        if header:  # a heading sits on its column
            height = max(map(len, wrapped))
            wrapped = [[Text() for _ in range(height - len(lines))] + lines for lines in wrapped]
        for parts in zip_longest(*wrapped):
            aligned = []
            for column, part, width in zip(table.columns, parts, widths, strict=True):
                part = part.copy() if part else Text()
                if header:
                    part.rstrip()
                part.align("right" if column.numeric else "left", width)
                aligned.append(part)
            self.line(aligned)


def _texts(table: Table) -> list[list[Text]]:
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
            texts.append(text)
        columns.append(texts)
    return columns


def _width_ranges(table: Table) -> list[tuple[int, int]]:
    """The least and the most that each column can use."""
    ranges = []
    for column, texts in zip(table.columns, _texts(table), strict=True):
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
        width = sum(least + _GAP for least, _ in ranges[end - span : end]) - _GAP
        if group and (short := cell_len(printable(group)) + 2 - width) > 0:
            least, most = ranges[end - 1]
            ranges[end - 1] = least + short, max(least + short, most)
    return ranges


def _widths(table: Table, available: int) -> list[int]:
    """Spare room goes to the row names, then evenly to the other text, then to the headings."""
    ranges = _width_ranges(table)
    widths = [least for least, _ in ranges]
    spare = available - sum(widths) - _GAP * (len(widths) - 1)
    text_columns = [index for index, column in enumerate(table.columns) if not column.numeric]
    if ranges[0][1] <= min(widths[0] + spare, _LONGEST_WORD):
        spare -= ranges[0][1] - widths[0]
        widths[0] = ranges[0][1]
    while spare > 0 and (short := [i for i in text_columns if widths[i] < ranges[i][1]]):
        widths[min(short, key=widths.__getitem__)] += 1
        spare -= 1
    wanted = [most for _, most in ranges]
    return wanted if sum(wanted) - sum(widths) <= spare else widths


def _split(table: Table, available: int) -> list[Table]:
    """Tables that fit, each with the row names. Columns under one heading stay together."""
    needs = [least + _GAP for least, _ in _width_ranges(table)]
    room = available + _GAP - needs[0]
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
