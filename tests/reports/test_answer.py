"""The statement, the short console report, single tables, and runs side by side."""

import csv
import io
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.figure import Figure
from rich.console import Console

from harness.core.errors import InputError
from harness.reports import plots
from harness.reports.build import build_report
from harness.reports.comparison import Comparison
from harness.reports.model import Panel, Paragraph, Plot, Series
from harness.reports.render import as_text, show, table_as_text
from harness.reports.side_by_side import side_by_side
from tests.reports.runs import MadeUpRun, ablation_run, cells_of, table_of
from tests.support import invoke


def statement(report):
    return next(report.blocks(Paragraph)).text


def briefly(report, width=80):
    page = io.StringIO()
    show(report, Console(file=page, width=width), full=False)
    return page.getvalue()


def test_the_statement_gives_the_margins_that_compare_gives(tmp_path):
    run = MadeUpRun(tmp_path).add("lead-3", 36).add("oracle", 55).add("hsg", 42).add("dqn", 39)
    report = build_report(run.write())
    assert statement(report).startswith("hsg scores highest")
    for rival in ("dqn", "lead-3"):
        found = Comparison(tmp_path, "hsg", rival, None).as_json()["rouge1"]
        low, high = found["interval"]
        margin = f"{rival} by {found['difference']:+.2f} [{low:+.2f}, {high:+.2f}], p < 0.001"
        assert margin in statement(report)
    assert "chance" not in statement(report)
    assert [*cells_of(report, "ranking")] == ["hsg", "dqn", "lead-3", "oracle"]
    assert "hsg scores highest" in as_text(report, "markdown").split("\n\n")[2]


@pytest.mark.parametrize(
    ("systems", "words"),
    [
        ({"lead-3": 36, "hsg": 36}, "could be chance"),
        ({"lead-3": 36}, "No other system competes"),
        ({"oracle": 50}, "No system that competes"),
    ],
)
def test_it_claims_no_more_than_was_shown(systems, words, tmp_path):
    run = MadeUpRun(tmp_path)
    for name, quality in systems.items():
        run.add(name, quality)
    assert words in statement(build_report(run.write()))


@pytest.mark.parametrize("width", [50, 80, 140])
def test_the_console_needs_at_most_60_lines(width, tmp_path):
    run = MadeUpRun(tmp_path, 12, publishers=False).add("lead-3", 90).add("hsg", failed="no memory")
    for number in range(55):
        run.add(f"system-{number}")
    text = briefly(build_report(run.write()), width)
    assert text.count("\n") <= 60
    assert all(part in " ".join(text.split()) for part in ("rows are left out", "failed", "--full"))


def test_an_ablation_says_which_variants_mattered(tmp_path):
    report = build_report(ablation_run(tmp_path))
    assert "changed ROUGE-1 beyond chance: tokens-512 (-" in statement(report)
    assert "One change at a time" in briefly(report)


def test_rows_say_what_is_wrong_with_their_training(tmp_path):
    run = MadeUpRun(tmp_path).add("lead-3").add("hibert", collapsed=True).add("long-trans-extr")
    run.run.results[-1].training.validations[0].phase = "frozen"
    report = build_report(run.write())
    marks = {name: row["System"].marks for name, row in cells_of(report, "table-2").items()}
    assert marks == {"lead-3": "", "hibert": "§", "long-trans-extr": "¶"}
    notes = " ".join(table_of(report, "table-2").notes)
    assert all(part in notes for part in ("§ collapsed", "¶ was best", "adapted: the published"))
    assert [*cells_of(report, "differences")] == ["hibert, long-trans-extr"]
    assert "Table 6" not in as_text(report, "markdown")


def test_one_table_in_each_format(typical_folder):
    for format in ("console", "markdown", "html", "latex"):
        text = invoke("report", typical_folder, "--table", "table-4a", "--format", format)
        assert "ROUGE on CNN" in text and "Claims" not in text
    text = invoke("report", typical_folder, "--table", "table-4a", "--format", "csv")
    assert {row["table"] for row in csv.DictReader(io.StringIO(text))} == {"table-4a"}
    assert not [*typical_folder.glob("report*")]
    with pytest.raises(InputError, match="Choose from: ranking, table-1"):
        invoke("report", typical_folder, "--table", "2")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_a_latex_table_can_be_pasted(typical, marked_up, tmp_path):
    tables = [table_as_text(each, "table-2", "latex") for each in (typical, marked_up)]
    assert r"\caption{ROUGE on" in tables[0]
    needs = tables[0].splitlines()[0].removeprefix("% Needs ").replace(" and ", "").rstrip(".")
    body = "".join(tables) + r"See \ref{tab:table-2}."
    document = rf"\documentclass{{article}}{needs}\usepackage{{lmodern}}\begin{{document}}{body}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert r"\newlabel{tab:table-2}" in (tmp_path / "paper.aux").read_text()
    assert r"Overfull \hbox" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_runs_are_tested_against_each_other_only_on_the_same_documents(tmp_path):
    first = MadeUpRun(tmp_path / "first").add("lead-3", 36).add("hsg", 38).write()
    second = MadeUpRun(tmp_path / "second").add("lead-3", 36).add("hsg", 41).add("dqn", 45).write()
    other = MadeUpRun(tmp_path / "other", 30, publishers=False).add("lead-3", 20).write()
    report = side_by_side([first, other, second])
    scores, pairs = cells_of(report, "runs"), cells_of(report, "pairs")
    assert scores["dqn"]["first R-1"].text == "not run"
    assert scores["lead-3"]["other R-1"].value < 25
    assert {row.group for row in table_of(report, "pairs").rows} == {"second - first"}
    gap = scores["hsg"]["second R-1"].value - scores["hsg"]["first R-1"].value
    assert pairs["hsg"]["Difference R-1"].value == pytest.approx(gap)
    marks = {name: row["Difference R-1"].marks for name, row in pairs.items()}
    assert marks == {"lead-3": "", "hsg": "*", "dqn - hsg": "*"}
    assert "no test spans them" in statement(report)
    assert "| dqn |" in invoke("report", first, other, second, "--format", "markdown")


@pytest.mark.parametrize("seed", range(3))
def test_no_label_lies_beside_another_point(seed, monkeypatch):
    points, drawn = np.random.default_rng(seed).normal(size=(2, 16)) ** 3, []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    series = Series("", *points.tolist(), labels=[f"system-{number}" for number in range(16)])
    plots.draw(Plot("p", "", [Panel("scatter", "x", "y", [series])]), "png")
    [axes] = drawn[0].axes
    centres = axes.transData.transform(points.T)
    for own, label in enumerate(each for each in axes.texts if each.get_text()):
        box, others = label.get_window_extent(), np.delete(centres, own, 0)
        gaps = np.hypot(*(others - others.clip(box.min, box.max)).T) * 72 / drawn[0].dpi
        assert gaps.min() > 11
