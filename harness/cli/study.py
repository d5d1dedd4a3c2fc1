"""`harness study`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import arguments as shared


def study(
    trials: Annotated[
        int, typer.Option(metavar="N", min=1, help="The total, with those already in the storage.")
    ],
    system: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default the space file's, else long-trans-extr."),
    ] = None,
    space: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="By default the learning rates and the depth."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Trials at once; by default one for each device."),
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An Optuna database; by default a journal in --out."),
    ] = None,
    scale: shared.ScaleOption = None,
    data: shared.DataOption = None,
    url_lists: shared.UrlListsOption = None,
    columns: shared.ColumnsOption = None,
    limit: shared.LimitOption = None,
    rouge: shared.RougeOption = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="The objective; by default the mean of ROUGE-1, 2 and L."
        ),
    ] = None,
    settings: shared.SetOption = None,
    plugins: shared.PluginOption = None,
    ray: shared.RayOption = None,
    out: shared.OutOption = None,
) -> None:
    """Search a system's settings on validation data, and test the winner once."""
    own = ("trials", "system", "space", "workers", "storage")
    options = shared.run_options(**{k: v for k, v in locals().items() if k not in (*own, "own")})

    from rich.console import Console

    from harness.api.display import Display
    from harness.reports.render import save_all, show
    from harness.studies.report import study_report
    from harness.studies.search import run_study

    with Display() as display:
        record, folder = run_study(
            options.model_copy(update={"systems": [system] if system else None}),
            trials,
            workers=workers,
            storage=storage,
            space=space,
            listener=display,
        )
        report = study_report(record)
        display(f"Wrote {save_all(report, folder)}")
    show(report, Console())
    if record.test_failure or not record.test():
        raise typer.Exit(1)
