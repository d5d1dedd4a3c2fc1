"""Turns a run folder into a `Report`."""

import shlex
from dataclasses import replace
from pathlib import Path

from harness.reports.answer import ablation_findings, answer
from harness.reports.measured import Measured
from harness.reports.model import Block, Paragraph, Report, Section, Table
from harness.reports.paper import corpora
from harness.reports.paper import scores as paper
from harness.reports.paper.attention import attention
from harness.reports.paper.claims import claims
from harness.reports.sections import scores
from harness.reports.sections.ablations import ablations
from harness.reports.sections.browser import browser
from harness.reports.sections.costs import costs
from harness.reports.sections.curves import curves
from harness.reports.sections.examples import examples
from harness.reports.sections.overview import overview, warnings
from harness.reports.sections.systems import systems


def build_report(folder: Path) -> Report:
    measured = Measured(folder)
    statement, ranking = answer(measured)
    main = [ranking]
    if measured.run.report == "paper-tables":
        body = _paper_tables(measured)
    else:
        varied = ablations(measured)
        body = [_scores(measured), *varied, _systems(measured)]
        differences = [(s.title, s.blocks[0]) for s in varied if isinstance(s.blocks[0], Table)]
        statement += "".join(f" {title}: {ablation_findings(t)}" for title, t in differences)
        main = [table for _, table in differences[:1]] or main
    sections = [Section("The result", [Paragraph(statement), ranking]), overview(measured), *body]
    again = f"harness report {shlex.quote(str(folder))}"
    rest = f"For all tables and plots: {again} --full, or --format html"
    brief: list[Block] = [Paragraph(statement), *(replace(each, signature="") for each in main)]
    return Report(
        measured.title(f"Results of {measured.run.suite}", measured.main.entries.values()),
        [section for section in sections if section.blocks],
        browser(measured.main),
        [*brief, *warnings(measured), Paragraph(rest)],
    )


def _paper_tables(measured: Measured) -> list[Section]:
    tables = [
        corpora.sizes(measured),
        paper.combined(measured),
        *paper.same_decoder(measured),
        *paper.by_publisher(measured),
        *scores.further(measured),
        *scores.seeds(measured),
        corpora.lengths(measured),
    ]
    parts = [attention, examples, _systems, costs, claims]
    return [Section("Data and scores", tables), *(part(measured) for part in parts)]


def _scores(measured: Measured) -> Section:
    tables = [scores.unvaried(measured), *scores.further(measured), *scores.seeds(measured)]
    return Section("Scores", tables)


def _systems(measured: Measured) -> Section:
    return Section("Systems", [*systems(measured), *curves(measured)])
