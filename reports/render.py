"""Shows a `Report`, or writes it in one of the file formats."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from harness.core.errors import unknown
from harness.reports.formats.console import show
from harness.reports.model import Block, Plot, Report
from harness.store.report_files import ReportFiles

__all__ = ["FILE_NAMES", "as_text", "save", "save_all", "show", "table_as_text"]

FILE_NAMES = {
    "markdown": "report.md",
    "html": "report.html",
    "latex": "report.tex",
    "csv": "report.csv",
}


def as_text(report: Report, format: str) -> str:
    """The report's main file. Markdown and LaTeX refer to the plots that `save` writes."""
    return _renderer(format).render(report)


def table_as_text(report: Report, name: str, format: str) -> str:
    """One table. In LaTeX it is a float, to paste into a document."""
    if format == "latex":
        return _renderer(format).floating(report.table(name))
    return as_text(report.only(name), format)


def save(report: Report, format: str, folder: Path) -> list[Path]:
    """Writes the report and its plots, and returns their paths, its own first.

    Where the user has a file of the same name, ours gets a number.
    """
    ours, plots = ReportFiles.of(folder), {}
    plot_format = getattr(_renderer(format), "PLOT_FORMAT", None)

    def placed(block: Block) -> Block:
        if not (plot_format and isinstance(block, Plot)):
            return block
        from harness.reports.plots import draw

        path = ours.free_path(folder / block.file_name(plot_format))
        plots[path] = draw(block, plot_format)
        return replace(block, name=path.stem.removeprefix("report-"))

    sections = [replace(each, blocks=[*map(placed, each.blocks)]) for each in report.sections]
    text = as_text(replace(report, sections=sections), format)
    files = {ours.free_path(folder / FILE_NAMES[format]): text.encode()} | plots
    ours.write(files)
    return list(files)


def save_all(report: Report, folder: Path) -> Path:
    """As Markdown, whose path it returns, and in every format that the folder has had."""
    suffixes = ReportFiles.of(folder).suffixes
    formats = [name for name, file in FILE_NAMES.items() if Path(file).suffix in [".md", *suffixes]]
    paths = {format: save(report, format, folder)[0] for format in formats}
    return paths["markdown"]


def _renderer(format: str) -> ModuleType:
    if format not in FILE_NAMES:
        raise unknown("format", format, FILE_NAMES)
    return import_module(f"harness.reports.formats.{format}")
