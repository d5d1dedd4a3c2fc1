"""`harness summarize`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import JsonOption, PluginOption


def summarize(
    files: Annotated[list[str], typer.Argument(help="Text files, or - for standard input.")],
    system: Annotated[
        str | None, typer.Option(metavar="NAME", help="An untrained system; lexrank by default.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A trained system.")
    ] = None,
    sentences: Annotated[
        int | None, typer.Option(metavar="N", help="The most sentences; 3 by default.")
    ] = None,
    plugins: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the sentences that summarize each text."""
    from harness.files import decoded, read_text
    from harness.summarizer import Summarizer
    from reports.text import printable

    names = ["Standard input" if file == "-" else file for file in files]
    texts = [
        decoded(sys.stdin.buffer.read(), name) if file == "-" else read_text(Path(file))
        for file, name in zip(files, names, strict=True)
    ]
    summarizer = Summarizer(system, checkpoint, sentences, plugins or [])
    for file, name, text in zip(files, names, texts, strict=True):
        summary = summarizer(text, name)
        if summary.truncated:
            print(f"{printable(name)} is longer than this system reads.", file=sys.stderr)
        if as_json:
            print(json.dumps(summary._asdict() | ({"file": file} if len(files) > 1 else {})))
        else:
            heading = [f"==> {file} <=="] if len(files) > 1 else []
            print(*map(printable, heading + summary.sentences), sep="\n")
