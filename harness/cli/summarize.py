"""`harness summarize`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import ColumnsOption, JsonOption, PluginOption, column_pairs
from harness.core.errors import InputError

if TYPE_CHECKING:
    from harness.api.summarizing import Summarizer
    from harness.data.columns import Columns


def summarize(
    files: Annotated[
        list[str],
        typer.Argument(help="Text files; JSON Lines, CSV or Parquet files; - for standard input."),
    ],
    system: Annotated[
        str | None, typer.Option(metavar="NAME", help="An untrained system; lexrank by default.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FOLDER|HUB_ID", help="A trained system.")
    ] = None,
    sentences: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most sentences; by default 3, or the checkpoint's."),
    ] = None,
    plugins: PluginOption = None,
    columns: ColumnsOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, and not to standard output.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the sentences that summarize each text, or JSON Lines for a file's rows."""
    from harness.api.summarizing import Summarizer
    from harness.core.files import replacing
    from harness.core.tuning import tune_process
    from harness.data.columns import Columns
    from harness.data.records import holds_rows

    tune_process()
    for path in (Path(file) for file in files if file != "-"):
        if not path.exists() or path.is_dir():
            raise InputError(f"There is no file {path}. Check the path.")
        if out and out.exists() and out.samefile(path):
            raise InputError(f"--out would overwrite the articles in {path}. Name another file.")
    if out and out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file.")
    named = Columns(column_pairs(columns))
    summarizer = Summarizer(system, checkpoint, sentences, plugins or [])
    lines = (
        f"{line}\n"
        for file in files
        for line in (
            _of_rows(summarizer, file, named, len(files) > 1)
            if holds_rows(Path(file))
            else _of_text(summarizer, file, as_json, len(files) > 1)
        )
    )
    if out is None:
        sys.stdout.writelines(lines)
        return
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8") as target:
        target.writelines(lines)


def _of_rows(summarizer: "Summarizer", file: str, columns: "Columns", named: bool) -> Iterator[str]:
    from harness.data.records import read_records
    from harness.data.rows import articles_of

    rows = empty = truncated = 0
    articles = articles_of(read_records(Path(file), columns.names), columns)
    for identifier, (summary, scores) in summarizer.each(articles):
        fields = {"id": identifier, "indices": summary.indices, "sentences": summary.sentences}
        yield json.dumps(fields | {"scores": scores} | ({"file": file} if named else {}))
        rows, truncated = rows + 1, truncated + summary.truncated
        empty += not summary.document_sentences
    if rows == empty:
        raise InputError(f"{file} holds no articles. Check the file and its columns.")
    for count, fault in ((empty, "are empty"), (truncated, "are longer than this system reads")):
        if count:
            _say(f"{count:,} of the {rows:,} articles in {file} {fault}.")


def _of_text(summarizer: "Summarizer", file: str, as_json: bool, named: bool) -> Iterator[str]:
    from harness.core.files import decoded, read_text
    from harness.reports.text import printable

    name = "Standard input" if file == "-" else file
    text = decoded(sys.stdin.buffer.read(), name) if file == "-" else read_text(Path(file))
    summary = summarizer(text, name)
    if summary.truncated:
        _say(f"{name} is longer than this system reads.")
    if as_json:
        yield json.dumps(summary._asdict() | ({"file": file} if named else {}))
    else:
        yield from map(printable, [f"==> {file} <=="] * named + summary.sentences)


def _say(text: str) -> None:
    from harness.reports.text import printable

    print(printable(text), file=sys.stderr)
