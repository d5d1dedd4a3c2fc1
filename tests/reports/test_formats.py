import csv
import html
import io
import re
import shutil
import subprocess
from collections import Counter

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from harness.core.errors import InputError
from harness.reports.model import (
    Cell,
    Column,
    Panel,
    Paragraph,
    Plot,
    Report,
    Row,
    Section,
    Series,
    Table,
    number,
)
from harness.reports.plots import draw
from harness.reports.render import as_text, save, show
from harness.reports.text import printable
from tests.reports.runs import MARKUP, cells_of

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def in_console(report, width=80, **options):
    console = Console(file=io.StringIO(), width=width, **options)
    show(report, console)
    return console.file.getvalue()


def report_of(*blocks):
    return Report("Title", [Section("Section", blocks)])


def from_markdown(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def compile_latex(report, folder):
    main, *_ = save(report, "latex", folder)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", main.name]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = (folder / "report.log").read_text("latin-1")
    assert done.returncode == 0, log[-2000:]
    return log


@pytest.mark.parametrize("width", [40, 80, 200])
def test_the_console_cuts_and_wraps_no_number(typical, width):
    text = in_console(typical, width)
    assert max(map(cell_len, text.splitlines())) <= width
    shown = Counter(text.split())
    figures = Counter(
        cell.text + cell.margin + cell.marks
        for table in typical.blocks(Table)
        for row in table.rows
        for cell in row.cells
        if cell.value is not None
    )
    assert not figures - shown


def test_measured_and_published_share_a_line_at_80_columns(typical):
    measured = cells_of(typical, "table-2")["bertsumext"]["Measured R-1"].text
    assert re.search(rf"bertsumext +{measured}.* 43.25 +20.24 +39.63\n", in_console(typical))


def test_text_stays_text_in_the_console(marked_up):
    assert printable(MARKUP) in in_console(marked_up, 500)
    coloured = in_console(marked_up, force_terminal=True, color_system="truecolor")
    assert "48;2;187;217;247m" in coloured
    assert not re.search("[\x1b\x07\u202e]", re.sub(r"\x1b\[[\d;]*m", "", coloured))
    assert r"\x1b[31m" in coloured


def test_text_stays_text_in_markdown(marked_up):
    page = from_markdown(as_text(marked_up, "markdown"))
    plain = html.escape(printable(MARKUP), quote=False)
    assert f'<td style="text-align:left">{plain}</td>' in page
    assert f"<li>=1+1 failed: {plain}</li>" in page
    assert re.findall(r'<img src="(.*?)"', page) == [
        plot.file_name("png") for plot in marked_up.blocks(Plot)
    ]
    assert not re.search("<(a|s|script)[ >]|</script", page)
    assert "🟦 <strong>" in page


@pytest.mark.parametrize(
    "text", ["- a", "1. a", "2) a", "---", "===", "+ a", "> a", "    a", "# a"]
)
def test_a_paragraph_opens_no_markdown_block(text):
    page = from_markdown(as_text(report_of(Paragraph(text)), "markdown"))
    assert page.endswith(f"<p>{html.escape(text.strip())}</p>\n")


def test_markdown_is_saved_with_its_plots_and_the_same_each_time(typical, tmp_path):
    main, *plots = save(typical, "markdown", tmp_path / "one")
    assert main.name == "report.md"
    assert re.findall(r"!\[.*\]\((.*)\)", main.read_text()) == [plot.name for plot in plots]
    assert all(plot.read_bytes().startswith(b"\x89PNG") for plot in plots)
    again = save(typical, "markdown", tmp_path / "two")
    assert [path.read_bytes() for path in again] == [path.read_bytes() for path in (main, *plots)]


def test_csv_holds_unrounded_figures(typical):
    rows = csv.DictReader(io.StringIO(as_text(typical, "csv")))
    found = {(row["table"], row["row"], row["column"]): row for row in rows}
    row = found["table-2", "lead-3", "Measured R-1"]
    cell = cells_of(typical, "table-2")["lead-3"]["Measured R-1"]
    assert [float(row[name]) for name in ("value", "low", "high")] == [cell.value, *cell.interval]
    assert row["signature"].startswith("data:made-up")
    absent = found["table-2", "hsg", "Measured R-1"]
    assert (absent["value"], absent["text"]) == ("", "failed")


def test_text_is_no_formula_in_csv(marked_up):
    fields = {field for row in csv.reader(io.StringIO(as_text(marked_up, "csv"))) for field in row}
    assert {"'=1+1", "'" + printable(MARKUP)} <= fields
    assert not any(field.startswith(("=", "+", "@")) for field in fields)


@needs_latex
def test_latex_compiles_within_the_page(typical, tmp_path):
    log = compile_latex(typical, tmp_path)
    assert "Overfull" not in log
    assert "report-attention.pdf" in log
    assert r"\toprule" in (tmp_path / "report.tex").read_text()


@needs_latex
def test_any_text_compiles_in_latex(marked_up, tmp_path):
    characters = [Paragraph(" ".join(map(chr, range(a, a + 64)))) for a in range(0, 0x2200, 64)]
    rows = [Row([Cell(text), number(1)]) for text in ["[1cm]", "*", "(l)"] * 40]
    table = Table("long", "Long", [Column("[a]", numeric=False), Column("b", "c")], rows)
    sections = [*marked_up.sections, Section("More", [*characters, table])]
    assert "Missing character" not in compile_latex(Report(marked_up.title, sections), tmp_path)
    assert r"\textbackslash{}input\{h\} 5\% \#1" in (tmp_path / "report.tex").read_text()


@pytest.mark.parametrize("kind", ["line", "scatter", "bar"])
def test_text_is_no_formula_in_a_plot(kind):
    text = "_$\\frac{$"
    series = [Series(text, [text, "b"], [1, 2], [(0, 2), (1, 3)], [text]), Series("c", ["b"], [3])]
    drawing = draw(Plot("plot", text, [Panel(kind, text, text, series)]), "svg").decode()
    # Both axes' labels, a tick, a point's label and the legend.
    assert drawing.count(f"<!-- {text} -->") == 5


def test_a_scatter_can_show_a_third_quantity():
    series = Series("", [1e-5, 1e-3], [0, 2], shades=[30, 31])
    panel = Panel("scatter", "rate", "depth", [series], log_x=True, shade_label="ROUGE")
    assert b"<!-- ROUGE -->" in draw(Plot("plot", "Plot", [panel]), "svg")


def test_an_unknown_format_is_named(typical, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'latex'"):
        save(typical, "latx", tmp_path)
