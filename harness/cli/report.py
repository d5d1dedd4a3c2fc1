"""`harness report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli import arguments as shared


def report(
    folders: Annotated[
        list[Path], typer.Argument(help="A run or a study, or several runs to set side by side.")
    ],
    format: Annotated[
        str,
        typer.Option(
            metavar="console|markdown|html|latex|csv",
            help="One folder's whole report is saved in it, and also printed unless to a terminal.",
        ),
    ] = "console",
    full: shared.FullOption = False,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print this table alone, such as table-2.")
    ] = None,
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
    from harness.reports.render import FILE_NAMES, as_text, save, show, table_as_text
    from harness.reports.side_by_side import side_by_side
    from harness.reports.text import printable
    from harness.studies.record import RECORD, read_study
    from harness.studies.report import study_report

    if format not in ("console", *FILE_NAMES):
        raise unknown("format", format, ["console", *FILE_NAMES])
    is_study, are_several = any((each / RECORD).exists() for each in folders), len(folders) > 1
    if is_study and are_several:
        raise InputError("Only runs can be set side by side. Report the study alone.")
    if (rouge or metrics) and is_study:
        raise InputError(
            "A study cannot be rescored. Give --rouge or --metrics to `harness study`."
        )
    if (metrics or settings) and are_several:
        raise InputError("Runs are set side by side in ROUGE. Give --metrics to each run alone.")
    if rouge:
        from harness.run.rescore import rescore

        folders = [rescore(each, rouge) for each in folders]
    folder, has_failed = folders[0], False
    if metrics or settings:
        from harness.api.running import add_to_run

        asked = shared.names_in(metrics), shared.pairs_of(settings, "--set"), plugins or []
        has_failed = any(metric.failure for metric in add_to_run(folder, *asked).metrics)
    if are_several:
        built = side_by_side(folders)
    else:
        built = study_report(read_study(folder)) if is_study else build_report(folder)
    if format == "console":
        show(built.only(table) if table else built, Console(), full)
    elif table or are_several:
        text = table_as_text(built, table, format) if table else as_text(built, format)
        sys.stdout.buffer.write(text.encode())
    else:
        path = save(built, format, folder)[0]
        print(f"Wrote {printable(str(path))}", file=sys.stderr)
        if not sys.stdout.isatty():
            sys.stdout.buffer.write(path.read_bytes())
    raise typer.Exit(has_failed)
