"""Turns a run folder into a `Report`."""

from pathlib import Path

from harness.reports.measured import Measured
from harness.reports.model import Report, Section
from harness.reports.paper import corpora
from harness.reports.paper import scores as paper
from harness.reports.paper.attention import attention
from harness.reports.paper.claims import claims
from harness.reports.sections import scores
from harness.reports.sections.ablations import ablations
from harness.reports.sections.browser import browser
from harness.reports.sections.costs import costs
from harness.reports.sections.examples import examples
from harness.reports.sections.overview import overview
from harness.reports.sections.systems import systems


def build_report(folder: Path) -> Report:
    measured = Measured(folder)
    body = _paper_tables if measured.run.report == "paper-tables" else _ablations
    sections = [overview(measured), *body(measured)]
    title = measured.title(f"Results of {measured.run.suite}", measured.main.entries.values())
    return Report(
        title, [section for section in sections if section.blocks], browser(measured.main)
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
    parts = [attention, examples, systems, costs, claims]
    return [Section("Data and scores", tables), *(part(measured) for part in parts)]


def _ablations(measured: Measured) -> list[Section]:
    tables = [scores.unvaried(measured), *scores.further(measured), *scores.seeds(measured)]
    return [Section("Scores", tables), *ablations(measured), systems(measured)]
