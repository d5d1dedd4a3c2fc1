"""`harness export`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import arguments as shared


def export(
    data: Annotated[str, typer.Option(metavar="FOLDER|FILE|HUB_ID", help="The corpus.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="It gets a file for each split.")],
    sentences: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most in an oracle; by default the corpus's length."),
    ] = None,
    url_lists: shared.UrlListsOption = None,
    columns: shared.ColumnsOption = None,
    limit: shared.LimitOption = None,
    rouge: shared.RougeOption = None,
) -> None:
    """Write a corpus's sentences and oracle labels as JSON Lines."""
    given = {name: value for name, value in locals().items() if name != "sentences"}
    options = shared.run_options(settings=None, **given)

    from harness.api import exporting
    from harness.api.display import Display

    with Display() as display:
        exporting.export(options, sentences, display)
