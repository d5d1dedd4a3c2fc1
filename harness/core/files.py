"""Files that are whole or absent, and folders that can prove that they are intact."""

import gzip
import io
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from harness.core.digest import file_digest
from harness.core.errors import InputError

LOG = "log.txt"
_SEAL = "seal.json"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "harness"
    return Path(os.environ.get("HARNESS_CACHE", default)).resolve()


def read_text(path: Path) -> str:
    try:
        return decoded(path.read_bytes(), path)
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(f"There is no file {path}. Check the path.") from None


def open_text(path: Path) -> IO[str]:
    """Gzipped or not, with its line ends as they are."""
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", newline="")


def decoded(content: bytes, name: object) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise not_utf8(name) from None


def not_utf8(name: object) -> InputError:
    return InputError(f"{name} is not UTF-8 text. Save it again with the UTF-8 encoding.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has written it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, data: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data.encode() if isinstance(data, str) else data)


def seal(folder: Path, deep: bool = False) -> None:
    """Mark a folder as finished, by recording the digest of each file in it."""
    paths = sorted(folder.rglob("*") if deep else folder.iterdir())
    files = [path for path in paths if path.is_file() and _is_content(path.name)]
    digests = {str(path.relative_to(folder)): file_digest(path) for path in files}
    write_atomically(folder / _SEAL, json.dumps(digests))


def unseal(folder: Path) -> None:
    (folder / _SEAL).unlink(missing_ok=True)


def is_sealed(folder: Path) -> bool:
    return (folder / _SEAL).exists()


def seal_digest(folder: Path) -> str:
    """Stands for the whole content of an intact folder."""
    return file_digest(folder / _SEAL)


def _is_content(name: str) -> bool:
    """Logs go on growing, and dot files are scratch or the file manager's."""
    return name not in (_SEAL, LOG) and not name.startswith(".")


def is_intact(folder: Path) -> bool:
    """Whether a folder was sealed and its files are still as they were."""
    try:
        digests = json.loads((folder / _SEAL).read_bytes())
        return all(file_digest(folder / name) == digest for name, digest in digests.items())
    except (FileNotFoundError, ValueError, AttributeError):
        return False


def build_once(folder: Path, build: Callable[[Path], object], deep: bool = False) -> Path:
    """Fill a cache folder, unless it is intact. One process builds it and any others wait."""
    if is_intact(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not is_intact(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            seal(folder, deep)
    return folder
