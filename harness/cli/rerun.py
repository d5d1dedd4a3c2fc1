"""`harness rerun`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import arguments as shared
from harness.cli.run import options_of, run
from harness.core.errors import InputError

if TYPE_CHECKING:
    from harness.run.options import RunOptions


def rerun(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="By default FOLDER-rerun.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FOLDER|FILE|HUB_ID", help="Where the corpus is now.")
    ] = None,
    url_lists: shared.UrlListsOption = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a value that the run was given."),
    ] = None,
    plugins: Annotated[
        list[Path] | None,
        typer.Option("--plugin", metavar="FILE.py", help="Run this for the plugin of its name."),
    ] = None,
    ray: shared.RayOption = None,
) -> None:
    """Repeat every row of a run, say what differs, and compare the scores."""
    given = {name: value for name, value in locals().items() if name != "folder"}
    given["out"] = out or folder.resolve().with_name(f"{folder.resolve().name}-rerun")
    changes = shared.run_options(columns=None, **given)

    from rich.console import Console

    from harness.api.rerunning import Rerun
    from harness.reports.render import show

    report, is_whole = Rerun(folder, changes, _parsed, _agrees).run(_say)
    show(report, Console())
    raise typer.Exit(not is_whole)


def _parsed(command: str) -> "RunOptions":
    found = []
    parser = typer.Typer(add_completion=False)
    parser.command(add_help_option=False)(run)
    reader = typer.main.get_command(parser)
    reader.callback = lambda **given: found.append(options_of(given))
    try:
        reader.main(shlex.split(command)[2:], standalone_mode=False)
    except InputError:
        raise
    except Exception as error:  # the parser's own errors have no public base class
        raise InputError(f"The stored command {command!r} cannot be read: {error}") from None
    return found[0]


def _agrees(plugins: Sequence[Path]) -> bool:
    if not sys.stdin.isatty():
        return False
    _say(f"This run needs code that can do anything: {', '.join(map(str, plugins))}")
    return typer.confirm("Run it?", default=False, err=True)


def _say(event: object) -> None:
    from harness.reports.text import printable

    print(printable(str(event)), file=sys.stderr)
