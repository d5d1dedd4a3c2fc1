"""Which files in a folder are reports of ours, so that no other file is replaced or deleted."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from harness.core.digest import file_digest
from harness.core.files import write_atomically
from harness.store.migrations import format_1_reports

_LIST = ".reports.json"


class ReportFiles(BaseModel):
    digests: dict[str, str] = {}  # by name, as each was written
    suffixes: list[str] = []  # of all that were ever written, which a rerun writes anew

    @classmethod
    def of(cls, folder: Path) -> "ReportFiles":
        with suppress(OSError, ValueError):
            return cls.model_validate_json((folder / _LIST).read_bytes())
        files = cls()
        for record in ("results.json", "study.json"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                if json.loads((folder / record).read_bytes())["format"] == 1:
                    files._note([folder / name for name in format_1_reports(folder)])
        return files

    def free_path(self, path: Path) -> Path:
        """The path itself, or a numbered one if the user has a file there or has edited ours."""
        numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
        return path if self._is_free(path) else next(filter(self._is_free, numbered))

    def write(self, files: dict[Path, bytes]) -> None:
        for path, content in files.items():
            write_atomically(path, content)
            self._note([path])
            self._save(path.parent)

    def remove(self, folder: Path) -> None:
        """They are out of date from now on."""
        for name in self.digests:
            if self._is_free(folder / Path(name).name):
                (folder / Path(name).name).unlink(missing_ok=True)
        if self.digests:
            self.digests = {}
            self._save(folder)

    def _is_free(self, path: Path) -> bool:
        return not path.exists() or (
            path.is_file() and self.digests.get(path.name) == file_digest(path)
        )

    def _note(self, paths: list[Path]) -> None:
        self.digests |= {path.name: file_digest(path) for path in paths}
        self.suffixes = sorted({*self.suffixes, *(path.suffix for path in paths)})

    def _save(self, folder: Path) -> None:
        write_atomically(folder / _LIST, self.model_dump_json())
