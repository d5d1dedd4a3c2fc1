"""The `harness` command. Each command imports what it needs only when it runs."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

from harness.cli.clean import clean
from harness.cli.compare import compare
from harness.cli.export import export
from harness.cli.listing import list_names
from harness.cli.report import report
from harness.cli.rerun import rerun
from harness.cli.run import run
from harness.cli.score import score
from harness.cli.study import study
from harness.cli.summarize import summarize
from harness.core.errors import Failed, InputError

_STOPPED = 130

app = typer.Typer(
    help="Benchmark and ablate extractive summarizers.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, study, report, compare, score, summarize, export, rerun, clean):
    app.command()(command)
app.command("list")(list_names)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"harness {version('harness')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Collecting while libraries load, and as they unload, would take seconds and free nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="harness")
    except (InputError, Failed, OSError) as error:
        from harness.reports.text import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as leaving:
        if leaving.code == _STOPPED:
            from harness.core.processes import end_descendants

            end_descendants()
        raise
