"""Copies of the user's files that a command names, so that its run folder can be run again."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness.core.digest import digest, file_digest
from harness.core.files import build_once, is_intact, write_atomically
from harness.core.plugins import Plugin
from harness.core.registry import SUITES
from harness.run.options import RunOptions

_INDEX = "inputs.json"


class Inputs:
    def __init__(self, options: RunOptions) -> None:
        suite = [Path(options.suite)] * (options.suite not in SUITES)
        self._places: dict[str, str] = {}  # of each copy, by the path that the command gave
        self._sources: dict[str, Path] = {}  # by the place of its copy
        for number, path in enumerate([*suite, *options.outputs.values(), *options.plugins]):
            name = path.resolve().name if path in options.plugins else path.name
            files = _plugin_files(path) if path in options.plugins else [(name, path)]
            self._places[str(path)] = f"{number}/{name}"
            self._sources |= {f"{number}/{inner}": file for inner, file in files}
        contents = {place: file_digest(file) for place, file in self._sources.items()}
        self.folder = f"cells/inputs/{digest(self._places, contents)}" if contents else ""

    def keep_in(self, run_folder: Path) -> None:
        def copy(folder: Path) -> None:
            for place, file in self._sources.items():
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / place)
            write_atomically(folder / _INDEX, json.dumps(self._places))

        if self.folder:
            build_once(run_folder / self.folder, copy, deep=True)


def kept_files(run_folder: Path, inputs: str) -> dict[str, Path]:
    """By the path that the command gave. A record cannot point outside its run folder."""
    folder = (run_folder / inputs).resolve()
    if not (inputs and folder.is_relative_to(run_folder.resolve()) and is_intact(folder)):
        return {}
    places = json.loads((folder / _INDEX).read_bytes())
    copies = {given: (folder / place).resolve() for given, place in places.items()}
    return {given: copy for given, copy in copies.items() if copy.is_relative_to(folder)}


def _plugin_files(path: Path) -> Iterator[tuple[str, Path]]:
    """What it imports from its own folders, laid out so that the copy imports the same."""
    plugin = Plugin.of_file(path)
    for file in plugin.files:
        if roots := [folder for folder in plugin.folders if file.is_relative_to(folder)]:
            yield str(file.relative_to(roots[0])), file
