"""Running users' code: each plugin with its own modules, and none with our standard output."""

import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from harness.core.digest import files_digest
from harness.core.errors import InputError, reason_of
from harness.core.own_source import is_a_library, own_files

_MODULE = "harness_plugin"  # the same wherever the file lies, so that its pickles can be moved
_one_at_a_time = threading.RLock()


@dataclass
class _Loaded:
    folders: list[str]  # its own, and any that it added to `sys.path`
    modules: dict[str, ModuleType] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    digest: str = ""
    is_active: bool = False

    def find_spec(self, name: str, path: object, _: object = None) -> ModuleSpec | None:
        """As for a script, its folder comes first; but it hides none of Python's modules."""
        if path or name in sys.stdlib_module_names or name == "harness":
            return None
        spec = PathFinder.find_spec(name, self.folders)
        if spec and not spec.loader:  # a folder with no `__init__.py`, which may hold data
            library = PathFinder.find_spec(name)
            return None if library and is_a_library(Path(library.origin or "")) else spec
        return spec

    def is_own(self, name: str) -> bool:
        spec = getattr(sys.modules.get(name), "__spec__", None)
        places = spec.submodule_search_locations or [spec.origin or ""] if spec else []
        parents = {str(Path(each).parent.resolve()) for each in places if os.sep in each}
        return name != "harness" and not parents.isdisjoint(self.folders)


_loaded: dict["Plugin", _Loaded] = {}


@dataclass(frozen=True)
class Plugin:
    """A Python file, or a module of an installed package."""

    source: str
    folders: tuple[str, ...] = ()  # where a file's own modules are; none if it is installed

    @classmethod
    def of_file(cls, path: Path) -> "Plugin":
        """It imports from beside itself, and from the working folder if it lies within that."""
        file, here = path.resolve(), Path.cwd()
        if not file.is_file() or file.suffix != ".py":
            raise InputError(f"There is no Python file {file}. Check the path given to --plugin.")
        folders = [file.parent, *[here] * (here in file.parent.parents)]
        plugin = cls(str(file), tuple(map(str, folders)))
        if plugin in _loaded and plugin.is_edited():
            del _loaded[plugin]
        return plugin

    @property
    def name(self) -> str:
        return Path(self.source).name if self.folders else self.source.partition(".")[0]

    @property
    def files(self) -> list[Path]:
        with self.running():
            return _loaded[self].files

    @property
    def digest(self) -> str:
        """Of its own source, as it was when it was loaded."""
        with self.running():
            return _loaded[self].digest

    def is_edited(self) -> bool:
        state = _loaded[self]
        return not all(map(Path.exists, state.files)) or files_digest(state.files) != state.digest

    @contextmanager
    def running(self) -> Iterator[ModuleType]:
        """Its module. Within the block its imports are its own, and its prints go to stderr."""
        with _one_at_a_time:
            state = _loaded.get(self) or _Loaded([*self.folders])
            with _own_modules(state), _printing_to_stderr():
                if self not in _loaded:
                    self._load(state)
                    _loaded[self] = state
                yield sys.modules[_MODULE if self.folders else self.source]

    def _load(self, state: _Loaded) -> None:
        importlib.invalidate_caches()
        try:
            if self.folders:
                spec = importlib.util.spec_from_file_location(_MODULE, self.source)
                assert spec is not None and spec.loader is not None
                module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(module)
            else:
                module = importlib.import_module(self.source)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The plugin {self.source} fails on import ({reason_of(error)}). Run it with "
                "Python to see where."
            ) from None
        state.files = own_files(Path(module.__file__ or ""), "" if self.folders else self.name)
        state.digest = files_digest(state.files)


@contextmanager
def _own_modules(state: _Loaded) -> Iterator[None]:
    def withdraw(tops: set[str]) -> dict[str, ModuleType]:
        names = [name for name in [*sys.modules] if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in names}

    if state.is_active or not state.folders:
        yield
        return
    beside = {entry.stem for folder in state.folders for entry in Path(folder).glob("*")}
    tops = {name for name in beside & sys.modules.keys() if state.find_spec(name, None)}
    tops = tops - {"__main__"} | {name.partition(".")[0] for name in state.modules} | {_MODULE}
    others, before = withdraw(tops), set(sys.modules)
    path, no_bytecode = sys.path[:], sys.dont_write_bytecode
    sys.modules.update(state.modules)
    sys.path += state.folders
    sys.meta_path.insert(0, state)
    # Python would take the bytecode of a file for current after a quick edit of the same length.
    state.is_active = sys.dont_write_bytecode = True
    try:
        yield
    finally:
        added = [os.path.realpath(each) for each in sys.path if each not in (*path, *state.folders)]
        state.folders += [each for each in added if not is_a_library(Path(each))]
        new = {name for name in sys.modules.keys() - before if "." not in name}
        state.modules = withdraw(tops | {name for name in new if state.is_own(name)})
        sys.modules.update(others)
        sys.meta_path.remove(state)
        sys.path[:], sys.dont_write_bytecode, state.is_active = path, no_bytecode, False


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """The descriptor too, for compiled code and child processes."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
