"""A report as a LaTeX document with booktabs tables, for pdflatex."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from harness.reports.model import (
    Block,
    Cell,
    Command,
    Example,
    Paragraph,
    Plot,
    Report,
    Row,
    Span,
    Table,
)
from harness.reports.palette import highlight
from harness.reports.text import printable

PLOT_FORMAT = "pdf"

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,array,booktabs,graphicx,xcolor}
\usepackage[a4paper,margin=2cm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\fboxsep}{0.5pt}
\raggedright
\newsavebox{\tablebox}
% Shrinks a table that is wider than the page.
\newcommand{\fit}[1]{\sbox{\tablebox}{#1}%
  \ifdim\wd\tablebox>\linewidth\resizebox{\linewidth}{!}{\usebox{\tablebox}}%
  \else\usebox{\tablebox}\fi}
\begin{document}"""

_SYMBOLS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*("},  # not options of a rule above
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar\allowbreak{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\textquotedbl{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "Δ": r"$\Delta$",
}
_LIGATURE = re.compile(r"([-,])(?=\1)")
_ROWS_ON_A_PAGE = 45
_WRAP_ABOVE = 45  # characters


def render(report: Report) -> str:
    parts = [_PREAMBLE, rf"{{\LARGE\bfseries {_escape(report.title)}\par}}"]
    for section in report.sections:
        parts.append(rf"\section*{{{_escape(section.title)}}}")
        parts += (part for block in section.blocks for part in _block(block))
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"


def floating(table: Table) -> str:
    """It leans on nothing in our preamble."""
    caption = _escape(re.sub(r"^Table \w+\. ", "", table.title))
    label = re.sub(r"[^\w-]", "-", table.name, flags=re.ASCII)
    lines = [
        r"% Needs \usepackage[T1]{fontenc} and \usepackage{array,booktabs,graphicx}.",
        *[f"% {printable(table.signature)}"] * bool(table.signature),
        r"\begin{table}[t]",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        _tabular(table, table.rows) + "}",
        r"\par\smallskip{\footnotesize\raggedright",
        *(_escape(note) + r"\par" for note in table.notes),
        "}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    # pdflatex sets Western European text, and these letters of Latin Extended-A.
    if character.encode("cp1252", "ignore") or (
        "Ā" <= character <= "ž" and len(unicodedata.normalize("NFD", character)) == 2
    ):
        return character
    return rf"{{[}}U+{ord(character):04X}{{]}}\allowbreak{{}}"


def _escape(text: str) -> str:
    composed = unicodedata.normalize("NFC", printable(text))
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, composed)))


def _titled(title: str, body: str) -> str:
    """The two stay on one page."""
    heading = rf"\textbf{{{_escape(title)}}}\par\smallskip"
    return "\n".join(
        [r"\medskip\begin{minipage}{\linewidth}\raggedright", heading, body, r"\end{minipage}"]
    )


def _block(block: Block) -> Iterator[str]:
    match block:
        case Table():
            for start in range(0, max(1, len(block.rows)), _ROWS_ON_A_PAGE):
                title = block.title + (" (continued)" if start else "")
                rows = block.rows[start : start + _ROWS_ON_A_PAGE]
                yield _titled(title, rf"\fit{{{_tabular(block, rows)}}}")
            notes = [_escape(note) for note in block.notes]
            if block.signature:
                notes.append(rf"Signature: \texttt{{{_escape(block.signature)}}}")
            yield "{\\footnotesize\\setlength{\\parskip}{0.2em}\n" + "\\par\n".join([*notes, "}"])
        case Paragraph(text, warning):
            yield (r"\textbf{Warning:} " if warning else "") + _escape(text)
        case Command(text):
            yield rf"{{\small\texttt{{{_escape(text)}}}}}"
        case Plot():
            file = block.file_name(PLOT_FORMAT)
            graphic = rf"\includegraphics[width=0.9\linewidth]{{{file}}}"
            yield _titled(
                block.title, rf"\IfFileExists{{{file}}}{{{graphic}}}{{(Plot not saved.)}}"
            )
        case Example():
            yield rf"\medskip\textbf{{{_escape(block.title)}}}\nopagebreak"
            for passage in block.passages:
                yield rf"\emph{{{_escape(passage.label)}}}\nopagebreak"
                yield "\\par\n".join(_sentence(spans) for spans in passage.sentences)


def _sentence(spans: Sequence[Span]) -> str:
    text = ""
    for span in spans:
        if span.match is None:
            text += _escape(span.text)
            continue
        # A box for each word, as a box cannot break across lines.
        box = rf"\colorbox[HTML]{{{highlight(span.match).background}}}"
        text += " ".join(rf"{box}{{\strut {_escape(word)}}}" for word in span.text.split())
        text += rf"\textsuperscript{{{span.match + 1}}}"
    return text


def _cell(cell: Cell, marks: str) -> str:
    """`marks` is the widest in the column, for which every figure leaves room."""
    text = _escape(cell.text)
    if cell.style in ("strong", "alert"):
        text = rf"\textbf{{{text}}}"
    if cell.margin:
        text += rf"\,{{\scriptsize {cell.margin}}}"
    if marks and cell.value is not None:
        text += rf"\rlap{{{_escape(cell.marks)}}}\hphantom{{{_escape(marks)}}}"
    else:
        text += _escape(cell.marks)
    return text


def _tabular(table: Table, rows: Sequence[Row]) -> str:
    alignments, marks = "", []
    for index, column in enumerate(table.columns):
        cells = [row.cells[index] for row in rows]
        marks.append(max((cell.marks for cell in cells), key=len, default=""))
        longest = max((len(cell.text) for cell in cells), default=0)
        if column.numeric or longest <= _WRAP_ABOVE:
            alignments += "r" if column.numeric else "l"
        else:
            width = 13 if len(table.columns) == 2 and index else 8
            alignments += rf">{{\raggedright\arraybackslash}}p{{{width}cm}}"

    lines = [rf"\small\begin{{tabular}}{{{alignments}}}", r"\toprule"]
    if any(column.group for column in table.columns):
        headings, rules, start = [], "", 1
        for name, span in table.column_groups():
            headings.append(rf"\multicolumn{{{span}}}{{c}}{{{_escape(name)}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}" if name else ""
            start += span
        lines += [_row(headings), rules]
    lines += [_row([_escape(column.name) for column in table.columns]), r"\midrule"]
    for index, row in enumerate(rows):
        if row.group and (index == 0 or row.group != rows[index - 1].group):
            heading = rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\emph{{{_escape(row.group)}}}}}"
            lines.append((r"\addlinespace" if index else "") + _row([heading]))
        lines.append(_row([_cell(*pair) for pair in zip(row.cells, marks, strict=True)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
