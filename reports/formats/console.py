"""A report in a terminal. A table too wide for it continues below."""

from collections.abc import Sequence
from dataclasses import replace
from io import StringIO
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from harness.reports.formats.console_layout import GAP, cell_texts, column_widths, split_to_fit
from harness.reports.model import Cell, Command, Example, Paragraph, Plot, Report, Section, Table
from harness.reports.palette import highlight, superscript
from harness.reports.text import printable

BRIEF_LINES = 60


def show(report: Report, console: Console, full: bool = True) -> None:
    with console:  # one write, not one for each line
        _Printer(console).report(report if full or not report.brief else _brief(report, console))


def _brief(report: Report, console: Console) -> Report:
    """Long tables lose their last rows, until it fits."""
    for rows in (50, 40, 30, 22, 15, 10, 5):
        blocks = [_first(each, rows) if isinstance(each, Table) else each for each in report.brief]
        brief, page = Report(report.title, [Section("", blocks)]), StringIO()
        _Printer(Console(file=page, width=console.width)).report(brief)
        if page.getvalue().count("\n") <= BRIEF_LINES:
            break
    return brief


def _first(table: Table, rows: int) -> Table:
    left_out = [f"{len(table.rows) - rows} more rows are left out."] * (len(table.rows) > rows)
    return replace(table, rows=table.rows[:rows], notes=[*left_out, *table.notes])


class _Printer:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.printed: list[tuple[Table, set[tuple[Cell, ...]]]] = []

    def report(self, report: Report) -> None:
        if report.title:
            self.prose(report.title, "bold")
        for section in report.sections:
            if section.title:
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
        joined = Text(" " * GAP, style).join(parts)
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
        for index, part in enumerate(split_to_fit(table, self.console.width)):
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
        texts = cell_texts(table)
        widths = column_widths(table, self.console.width)
        rule = [Text("─" * (sum(widths) + GAP * (len(widths) - 1)))]
        self.line(rule, "dim")
        if any(column.group for column in table.columns):
            headings, start = [], 0
            for name, span in table.column_groups():
                heading = Text(f" {printable(name)} " if name else "", "bold")
                width = sum(widths[start : start + span]) + GAP * (span - 1)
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
