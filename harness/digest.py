"""Digests of values, files and source code, which key all cached work."""

import ast
import hashlib
import json
from functools import cache
from itertools import chain
from pathlib import Path

import xxhash

_PROJECT = Path(__file__).parent.parent
_PACKAGES = ("harness", "baselines", "models")


def digest(*values: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


@cache
def source_digest(file: str) -> str:
    """Covers a Python file and all that it imports from this project or from beside itself."""
    found: set[Path] = set()
    waiting = [Path(file)]
    while waiting:
        path = waiting.pop()
        if path not in found:
            found.add(path)
            waiting += _imported_files(path)
    return digest(sorted(file_digest(path) for path in found))


@cache
def _imported_files(path: Path) -> list[Path]:
    names: list[str] = []
    body = ast.parse(path.read_bytes()).body
    running = [
        n for n in body if not (isinstance(n, ast.If) and ast.unparse(n.test) == "TYPE_CHECKING")
    ]
    for node in chain.from_iterable(map(ast.walk, running)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            names += [node.module or "", *(prefix + alias.name for alias in node.names)]
    stems = [
        (_PROJECT if parts[0] in _PACKAGES else path.parent).joinpath(*parts)
        for parts in (name.split(".") for name in names if name)
    ]
    candidates = [
        file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")
    ]
    return [file for file in candidates if file.is_file()]
