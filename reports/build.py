"""Turns a run folder into a `Report`."""

from pathlib import Path

from reports.measured import Measured
from reports.model import Report, Section
from reports.sections import corpora, scores
from reports.sections.ablations import ablations
from reports.sections.attention import attention
from reports.sections.browser import browser
from reports.sections.claims import claims
from reports.sections.costs import costs
from reports.sections.examples import examples
from reports.sections.overview import overview
from reports.sections.systems import systems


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
        scores.combined(measured),
        *scores.same_decoder(measured),
        *scores.by_publisher(measured),
        *scores.seeds(measured),
        corpora.lengths(measured),
    ]
    parts = [attention, examples, systems, costs, claims]
    return [Section("Data and scores", tables), *(part(measured) for part in parts)]


def _ablations(measured: Measured) -> list[Section]:
    tables = [scores.unvaried(measured), *scores.seeds(measured)]
    return [Section("Scores", tables), *ablations(measured), systems(measured)]
