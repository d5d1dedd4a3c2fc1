"""`harness report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli import arguments as shared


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
            metavar=shared.PROFILES,
            help="Rescore the stored summaries, into FOLDER/rescored-PROFILE.",
        ),
    ] = None,
    metrics: shared.MetricsOption = None,
    settings: shared.SetOption = None,
    plugins: shared.PluginOption = None,
) -> None:
    """Render a run's or a study's tables and plots."""
    from rich.console import Console

    from harness.core.errors import InputError, unknown
    from harness.reports.build import build_report
    from harness.reports.render import FILE_NAMES, save, show
    from harness.reports.text import printable
    from harness.studies.record import RECORD, read_study
    from harness.studies.report import study_report

    if format not in ("console", *FILE_NAMES):
        raise unknown("format", format, ["console", *FILE_NAMES])
    is_study = (folder / RECORD).exists()
    if (rouge or metrics) and is_study:
        raise InputError(
            "A study cannot be rescored. Give --rouge or --metrics to `harness study`."
        )
    if rouge:
        from harness.run.rescore import rescore

        folder = rescore(folder, rouge)
    has_failed = False
    if metrics or settings:
        from harness.api.running import add_to_run

        asked = shared.names_in(metrics), shared.pairs_of(settings, "--set"), plugins or []
        has_failed = any(metric.failure for metric in add_to_run(folder, *asked).metrics)
    built = study_report(read_study(folder)) if is_study else build_report(folder)
    if format == "console":
        show(built, Console())
    else:
        path = save(built, format, folder)[0]
        print(f"Wrote {printable(str(path))}", file=sys.stderr)
        if not sys.stdout.isatty():
            sys.stdout.buffer.write(path.read_bytes())
    raise typer.Exit(has_failed)
