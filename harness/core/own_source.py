"""Which source files are a plugin's own, as against Python's, ours and its libraries'."""

import ast
import json
import os
import sys
from collections.abc import Iterator
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

_COMPUTED_IMPORTS = {"import_module", "__import__", "spec_from_file_location", "run_path", "exec"}


def own_files(file: Path, package: str = "") -> list[Path]:
    """The file and each whole package of the user's that it imports, at any depth.

    `package` is the top-level name of an installed plugin. Nothing is run.
    """
    installed = {package, *_installed_from_source()}
    found, names = set[Path](), set[str]()
    waiting = [file, *_files_of(package, installed)]
    while waiting:
        path = waiting.pop()
        if path in found:
            continue
        found.add(path)
        nodes = _nodes(path)
        if path == file or not is_a_library(path):
            called = {getattr(node, "attr", getattr(node, "id", "")) for node in nodes}
            if called & _COMPUTED_IMPORTS and not package:  # any file beside it may be meant
                waiting += _python_files(file.parent)
        for name in set(_imported(nodes)) - names:
            names.add(name)
            waiting += _files_of(name, installed)
    return sorted(found)


def _nodes(path: Path) -> list[ast.AST]:
    try:
        return [*ast.walk(ast.parse(path.read_bytes()))]
    except (SyntaxError, ValueError):  # a stray file in a package, which cannot have run
        return []


def _imported(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _files_of(name: str, installed: set[str]) -> list[Path]:
    if not name or name in sys.stdlib_module_names or name in ("harness", "__main__"):
        return []
    try:
        spec = find_spec(name)
    except ValueError:  # a module that was made without a file
        return []
    places = [*map(Path, spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    own = (place for place in places if name in installed or not is_a_library(place))
    return [file for place in own if place.name for file in _python_files(place)]


def is_a_library(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _python_files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for folder, inner, files in os.walk(place):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in inner
        inner[:] = [name for name in inner if not name.startswith(".") and not is_environment]
        yield from (Path(folder, name) for name in files if name.endswith(".py") and name[0] != ".")


def _installed_from_source() -> Iterator[str]:
    """The top-level names of what pip installed from a folder: the user's own projects."""
    for each in distributions():
        if "dir_info" in json.loads(each.read_text("direct_url.json") or "{}"):
            yield from {file.parts[0].removesuffix(".py") for file in each.files or ()}
