"""Lets the Python API work in a program that has a `models` or `reports` module of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_PROJECT = Path(__file__).parent.parent
_ours: dict[str, ModuleType] = {}


@contextmanager
def own_packages() -> Iterator[None]:
    """Within the block, those names mean this project's packages."""
    hidden = [name for name in ("baselines", "models", "reports", "studies") if _is_hidden(name)]
    if not hidden:
        yield
        return

    def withdraw() -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in hidden]
        return {name: sys.modules.pop(name) for name in names}

    theirs = withdraw()
    sys.modules.update(_ours)
    sys.path.insert(0, str(_PROJECT))
    try:
        yield
    finally:
        sys.path.remove(str(_PROJECT))
        _ours.update(withdraw())
        sys.modules.update(theirs)


def _is_hidden(name: str) -> bool:
    spec = sys.modules[name].__spec__ if name in sys.modules else find_spec(name)
    return spec is None or spec.origin != str(_PROJECT / name / "__init__.py")
