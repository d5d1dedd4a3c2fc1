"""`harness compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def compare(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    system_a: Annotated[str, typer.Argument(help="A system of that run.")],
    system_b: Annotated[str, typer.Argument(help="The system to subtract from it.")],
    corpus: Annotated[
        str | None, typer.Option(help="A value of `source`, or combined.", show_default="combined")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Test the difference between two systems, and show where they differ most."""
    from rich.console import Console

    from harness.reports.comparison import Comparison
    from harness.reports.render import show

    comparison = Comparison(folder, system_a, system_b, corpus)
    if as_json:
        print(json.dumps(comparison.as_json(), indent=2))
    else:
        show(comparison.as_report(), Console())
