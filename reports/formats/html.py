"""A report as one HTML page that loads nothing else."""

import base64
from dataclasses import asdict
from typing import Any

import jinja2

from harness.reports.model import Plot, Report
from harness.reports.palette import highlight
from harness.reports.plots import draw
from harness.reports.text import printable


def render(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    documents = report.browser.documents if report.browser else []
    return templates.get_template("report.html").render(
        report=report,
        documents=[_printable(asdict(document)) for document in documents],
        kind=lambda block: type(block).__name__,
        highlight=highlight,
        image=_image,
    )


def _image(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(draw(plot, "svg")).decode()


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value
