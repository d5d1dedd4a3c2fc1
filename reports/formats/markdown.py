"""A report as GitHub-flavoured Markdown, with no raw HTML."""

import re
from collections.abc import Iterator, Sequence

from harness.reports.model import (
    Block,
    Cell,
    Command,
    Example,
    Paragraph,
    Plot,
    Report,
    Span,
    Table,
)
from harness.reports.palette import highlight, superscript
from harness.reports.text import printable

PLOT_FORMAT = "png"

# Inline markup, formulas, and what GitHub turns into links, mentions and emoji.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.I)
_BLOCK_START = re.compile(r"^(\d*)([-+=.)])")


def render(report: Report) -> str:
    parts = [f"# {_escape(report.title)}"] * bool(report.title)
    for section in report.sections:
        parts += [f"## {_escape(section.title)}"] * bool(section.title)
        parts += (part for block in section.blocks for part in _block(block))
    return "\n\n".join(parts) + "\n"


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", printable(text))


def _line(escaped: str) -> str:
    """Keeps text that opens a line from opening a list, a rule or a code block."""
    return _BLOCK_START.sub(r"\1\\\2", escaped.strip())


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _block(block: Block) -> Iterator[str]:
    match block:
        case Table():
            yield from _table(block)
        case Paragraph(text, warning=True):
            yield f"> **Warning:** {_escape(text)}"
        case Paragraph(text):
            yield _line(_escape(text))
        case Command(text):
            yield f"{_fence(text, 3)}sh\n{printable(text)}\n{_fence(text, 3)}"
        case Plot():
            yield f"### {_escape(block.title)}"
            yield f"![{_escape(block.title)}]({block.file_name(PLOT_FORMAT)})"
        case Example():
            yield f"### {_escape(block.title)}"
            for passage in block.passages:
                yield _line(_escape(passage.label))
                yield "\n".join(f"- {_sentence(spans)}" for spans in passage.sentences)


def _sentence(spans: Sequence[Span]) -> str:
    return _line(
        "".join(
            _escape(span.text)
            if span.match is None
            else f"{highlight(span.match).square} **{_escape(span.text)}**{superscript(span.match)}"
            for span in spans
        )
    )


def _cell(cell: Cell) -> str:
    text = _escape(cell.text)
    if cell.style in ("strong", "alert"):
        text = f"**{text}**"
    return " ".join(filter(None, [text, cell.margin + _escape(cell.marks)]))


def _table(table: Table) -> Iterator[str]:
    lines = [
        [_escape(column.full_name) for column in table.columns],
        ["--:" if column.numeric else ":--" for column in table.columns],
    ]
    for group, rows in table.row_groups():
        if group:
            lines.append([f"***{_escape(group).strip()}***"] + [""] * (len(table.columns) - 1))
        lines += ([_cell(cell) for cell in row.cells] for row in rows)
    yield f"### {_escape(table.title)}"
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if table.notes:
        yield "\n".join(f"- {_line(_escape(note))}" for note in table.notes)
    if table.signature:
        fence = _fence(table.signature, 1)
        yield f"Signature: {fence} {printable(table.signature)} {fence}"
