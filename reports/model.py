"""A report, independent of its format. Every string in it is plain text, never markup."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, TypeVar

from harness.core.errors import InputError


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None  # the unrounded number, for sorting and CSV
    interval: tuple[float, float] | None = None  # shown as plus or minus half its width
    marks: str = ""  # explained in the table's notes
    style: Literal["plain", "strong", "faint", "alert"] = "plain"

    @property
    def margin(self) -> str:
        if self.interval is None or math.isnan(self.interval[0]):
            return ""
        decimals = max(2, len(self.text.partition(".")[2]))
        return f"±{(self.interval[1] - self.interval[0]) / 2:.{decimals}f}"


NOT_AVAILABLE = Cell("n/a", style="faint")


def number(value: float | None, spec: str = ".2f") -> Cell:
    """A cell for a figure, or "n/a" for None."""
    return NOT_AVAILABLE if value is None else Cell(format(value, spec), float(value))


@dataclass(frozen=True)
class Column:
    name: str
    group: str = ""  # a heading over neighbouring columns
    numeric: bool = True  # aligned right and never wrapped

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    group: str = ""  # a heading over neighbouring rows
    signature: str = ""  # where it has one of its own


@dataclass(frozen=True)
class Table:
    """The first column names the row."""

    name: str  # a short, unique slug
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    signature: str = ""

    def column_groups(self) -> list[tuple[str, int]]:
        """Each heading over columns, and how many it spans."""
        return [(name, len(list(run))) for name, run in groupby(c.group for c in self.columns)]

    def row_groups(self) -> list[tuple[str, list[Row]]]:
        return [(name, list(run)) for name, run in groupby(self.rows, lambda row: row.group)]


@dataclass(frozen=True)
class Paragraph:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Command:
    """A shell command, shown so that it can be copied."""

    text: str


@dataclass(frozen=True)
class Series:
    label: str
    x: Sequence[float] | Sequence[str]  # strings are categories
    y: Sequence[float]
    intervals: Sequence[tuple[float, float]] = ()  # around each y
    labels: Sequence[str] = ()  # written beside each point
    shades: Sequence[float] = ()  # a third quantity, which colours a scatter's points
    kind: Literal["line", "scatter"] | None = None  # where it differs from its panel's


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Bars lie on their side: `x` names them and `y` is their length."""

    kind: Literal["line", "scatter", "bar"]
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    x_ticks: Sequence[float] = ()
    shade_label: str = ""


@dataclass(frozen=True)
class Plot:
    name: str  # a short, unique slug, which names its file
    title: str
    panels: Sequence[Panel]  # side by side

    def file_name(self, file_format: str) -> str:
        return f"report-{self.name}.{file_format}"


@dataclass(frozen=True)
class Span:
    text: str
    match: int | None = None  # spans with the same number hold the same content


@dataclass(frozen=True)
class Passage:
    label: str
    sentences: Sequence[Sequence[Span]]


@dataclass(frozen=True)
class Example:
    title: str
    passages: Sequence[Passage]


Block = Table | Paragraph | Command | Plot | Example
_Kind = TypeVar("_Kind", bound=Block)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Extract:
    """One system's summary of one document."""

    system: str
    indices: Sequence[int]
    sentences: Sequence[str]
    scores: Sequence[float]  # ROUGE-1, ROUGE-2 and ROUGE-L
    shades: Sequence[int]  # each sentence's score, 10 to 99 within the article, 0 if unscored


@dataclass(frozen=True)
class Document:
    id: str
    source: str
    sentences: Sequence[str]
    left_out: int  # sentences after those given
    reference: Sequence[str]
    extracts: Sequence[Extract]


@dataclass(frozen=True)
class Browser:
    """Documents to page through, in the formats that are interactive."""

    documents: Sequence[Document]
    note: str
    opening: tuple[str, str]  # the systems that are shown first


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]
    browser: Browser | None = None
    brief: Sequence[Block] = ()  # what a console shows unless it is asked for all

    def table(self, name: str) -> Table:
        tables = {table.name: table for table in self.blocks(Table)}
        if name not in tables:
            raise InputError(f"There is no table {name!r}. Choose from: {', '.join(tables)}.")
        return tables[name]

    def only(self, table: str) -> "Report":
        """With no heading but the table's own."""
        return Report("", [Section("", [self.table(table)])])

    def blocks(self, kind: type[_Kind]) -> Iterator[_Kind]:
        return (b for section in self.sections for b in section.blocks if isinstance(b, kind))
