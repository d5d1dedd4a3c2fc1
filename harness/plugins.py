"""Systems from outside the table, and loading any system's class."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Collection, Sequence
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from harness.digest import digest
from harness.errors import InputError
from harness.registry import SYSTEMS, Entry

if TYPE_CHECKING:
    from harness.system import System

ENTRY_POINTS = "harness.systems"


def known_systems(plugins: Sequence[Path] = ()) -> dict[str, Entry]:
    """The table's, then those of installed packages, then those of plugin files."""
    outside = [
        (point.name, Entry(point.value, point.name, "From an installed package"))
        for point in entry_points(group=ENTRY_POINTS)
    ]
    for file in dict.fromkeys(path.resolve() for path in plugins):
        outside += _systems_in(file)
    known = dict(SYSTEMS)
    for name, entry in outside:
        check_new_name(name, known)
        known[name] = entry
    return known


def check_new_name(name: str, known: Collection[str]) -> None:
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise InputError(f"The name {name!r} must be up to 40 letters, digits, - or _. Rename it.")
    if name in known:
        raise InputError(f"There is already a system named {name!r}. Rename yours.")


def load_class(location: str) -> "type[System]":
    module, _, name = location.rpartition(":")
    loaded = _load_file(Path(module)) if module.endswith(".py") else importlib.import_module(module)
    return getattr(loaded, name)


def _systems_in(file: Path) -> list[tuple[str, Entry]]:
    from harness.system import System, TrainedSystem

    module = _load_file(file)
    found = [
        (
            cls.name,
            Entry(f"{file}:{name}", cls.name, "From a plugin", issubclass(cls, TrainedSystem)),
        )
        for name, cls in vars(module).items()
        if isinstance(cls, type) and issubclass(cls, System) and vars(cls).get("name")
    ]
    if not found:
        raise InputError(f"{file} defines no system. Subclass harness.System and set its `name`.")
    return found


@cache
def _load_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"harness_plugin_{digest(str(file))}", file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no Python file {file}. Check the path given to --plugin.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent))  # last, so that a `models.py` beside it hides nothing
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(
            f"The plugin {file} fails on import ({type(error).__name__}: {error}). Run it with "
            "Python to see where."
        ) from None
    return module
