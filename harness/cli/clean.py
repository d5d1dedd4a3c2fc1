"""`harness clean`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from harness.core.errors import InputError


def clean(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    yes: Annotated[bool, typer.Option("--yes", help="Delete what is listed.")] = False,
) -> None:
    """List what no row of a run uses, with sizes."""
    from rich.filesize import decimal

    from harness.reports.text import count, printable
    from harness.store.folder import RunFolder
    from harness.store.unused import unused_in
    from harness.studies.record import RECORD

    if any((each / RECORD).exists() for each in (folder, *folder.resolve().parents[:3])):
        raise InputError(f"{folder} belongs to a study, whose trials use its trainings.")
    run = RunFolder(folder)
    run.read()  # before the lock would make the folder
    with run.lock():
        unused = unused_in(run)
        for path, kind, size in unused:
            name = printable(str(path.relative_to(folder.resolve())))
            print(f"{decimal(size):>10}  {name} ({kind})")
            if yes:
                shutil.rmtree(path)
    total = f"{decimal(sum(each.size for each in unused))} in {count(len(unused), 'folder')}"
    if not unused:
        print("The rows use everything here.")
    else:
        print(f"Deleted {total}." if yes else f"No row uses {total}. To delete them, add --yes.")
