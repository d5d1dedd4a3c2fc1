"""`harness run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli import arguments as shared

if TYPE_CHECKING:
    from harness.run.options import RunOptions


def run(
    suite: shared.SuiteOption = "paper-tables",
    scale: shared.ScaleOption = None,
    data: shared.DataOption = None,
    url_lists: shared.UrlListsOption = None,
    columns: shared.ColumnsOption = None,
    systems: Annotated[str | None, typer.Option(metavar="A,B", help="Run only these.")] = None,
    limit: shared.LimitOption = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="Repeat seeded systems with N seeds.")
    ] = 1,
    rouge: shared.RougeOption = None,
    metrics: shared.MetricsOption = None,
    settings: shared.SetOption = None,
    plugins: shared.PluginOption = None,
    checkpoints: Annotated[
        list[Path] | None,
        typer.Option(
            "--checkpoint", metavar="FOLDER|HUB_ID", help="Score this in place of a training."
        ),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="Add summaries made elsewhere as a row."),
    ] = None,
    ray: shared.RayOption = None,
    out: shared.OutOption = None,
    full: shared.FullOption = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the plan with time and disk estimates, and stop."),
    ] = False,
) -> None:
    """Train and score a suite's systems, and print its tables. Finished work is reused."""
    options = options_of(locals())

    from rich.console import Console

    from harness.api.running import assist_first_rank, run_and_report, show_forecast
    from harness.core.processes import rank
    from harness.reports.render import show

    if dry_run:
        show_forecast(options)
    elif rank():
        assist_first_rank(options)
    else:
        finished, report = run_and_report(options)
        show(report, Console(), full)
        if finished.has_failures:
            raise typer.Exit(1)


def options_of(given: dict[str, Any]) -> "RunOptions":
    return shared.run_options(**{k: v for k, v in given.items() if k not in ("full", "dry_run")})
