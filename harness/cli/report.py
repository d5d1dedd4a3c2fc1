"""`harness report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import PROFILES


def report(
    folder: Annotated[Path, typer.Argument(help="A run folder or a study folder.")],
    format: Annotated[
        str,
        typer.Option(
            metavar="console|markdown|html|latex|csv",
            help="A file format is saved in the folder, and also printed unless to a terminal.",
        ),
    ] = "console",
    rouge: Annotated[
        str | None,
        typer.Option(
            metavar=PROFILES, help="Rescore the stored summaries, into FOLDER/rescored-PROFILE."
        ),
    ] = None,
) -> None:
    """Render a run's or a study's tables and plots."""
    from rich.console import Console

    from harness.errors import InputError, unknown
    from reports.build import build_report
    from reports.render import FILE_NAMES, save, show
    from reports.text import printable
    from studies.record import RECORD, read_record
    from studies.report import study_report

    if format not in ("console", *FILE_NAMES):
        raise unknown("format", format, ["console", *FILE_NAMES])
    is_study = (folder / RECORD).exists()
    if rouge and is_study:
        raise InputError("A study cannot be rescored. Give --rouge to `harness study`.")
    if rouge:
        from harness.run.rescore import rescore

        folder = rescore(folder, rouge)
    built = study_report(read_record(folder)) if is_study else build_report(folder)
    if format == "console":
        show(built, Console())
        return
    path = save(built, format, folder)[0]
    print(f"Wrote {printable(str(path))}", file=sys.stderr)
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(path.read_bytes())
