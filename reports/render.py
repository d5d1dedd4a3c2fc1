"""Shows a `Report`, or writes it in one of the file formats."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from harness.errors import unknown
from harness.files import write_atomically
from reports.formats.console import show
from reports.model import Plot, Report

__all__ = ["FILE_NAMES", "as_text", "save", "show"]

FILE_NAMES = {
    "markdown": "report.md",
    "html": "report.html",
    "latex": "report.tex",
    "csv": "report.csv",
}


def as_text(report: Report, format: str) -> str:
    """The report's main file. Markdown and LaTeX refer to the plots that `save` writes."""
    return _renderer(format).render(report)


def save(report: Report, format: str, folder: Path) -> list[Path]:
    """Writes the report and its plots into the folder, and returns their paths, its own first."""
    text = as_text(report, format)
    files = {folder / FILE_NAMES[format]: text.encode()}
    if plot_format := getattr(_renderer(format), "PLOT_FORMAT", None):
        for plot in report.blocks(Plot):
            from reports.plots import draw

            files[folder / plot.file_name(plot_format)] = draw(plot, plot_format)
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        write_atomically(path, data)
    return list(files)


def _renderer(format: str) -> ModuleType:
    if format not in FILE_NAMES:
        raise unknown("format", format, FILE_NAMES)
    return import_module(f"reports.formats.{format}")
