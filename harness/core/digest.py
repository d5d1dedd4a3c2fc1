"""Digests of values and files, which key all stored work."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import xxhash


def digest(*values: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def files_digest(paths: Iterable[Path]) -> str:
    """Of their names and contents, wherever they lie."""
    return digest(sorted((path.name, file_digest(path)) for path in paths))
