"""A run folder: where each record lies, and how it is read and written."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic import ValidationError
from pydantic_core import to_json

from harness.errors import InputError
from harness.files import is_intact, replacing, seal, write_atomically
from harness.results import FORMAT, METRICS, Result, Run

_PREDICTIONS = pa.schema(
    {
        "id": pa.string(),
        "indices": pa.list_(pa.int64()),
        "sentences": pa.list_(pa.string()),
        "words": pa.int64(),
        **{
            metric + part: pa.float64()
            for metric in METRICS
            for part in ("", "_precision", "_recall")
        },
    }
)


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """The JSON record that heads a stored folder, unless a later release wrote it."""
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > newest
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a {kind}: it has no {path.name}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or is not that of a {kind}. Move it away or name another folder."
        ) from None
    if newer:
        raise InputError(
            f"The {kind} {path.parent} has format {record['format']}, and this release reads up to "
            f"format {newest}. Upgrade harness."
        )
    return record


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.results = self.path / "results.json"

    def read(self) -> Run:
        try:
            return Run.model_validate(read_versioned(self.results, "run folder", FORMAT))
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"{self.results} is damaged at {field}. Move it away and repeat the run: finished "
                "cells are reused."
            ) from None

    def write(self, run: Run) -> None:
        write_atomically(self.results, run.model_dump_json(indent=1))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other runs out. The operating system frees the lock of a killed run."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        try:
            held = FileLock(self.path / ".harness.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or give --out another folder."
            ) from None
        with held:
            yield

    def test_documents(self, run: Run) -> pa.Table:
        """Columns: id, source, sentences, references, length (in words) and oracle."""
        path = self.path / run.data.test
        table = pq.ParquetFile(self._intact(path.parent) / path.name).read()
        if "references" in table.column_names:
            return table
        only = table["reference"].combine_chunks()
        lists = pa.ListArray.from_arrays(np.arange(len(only) + 1, dtype=np.int32), only)
        return table.drop_columns("reference").append_column("references", lists)

    def write_test_documents(self, name: str, documents: pa.Table) -> None:
        """`name` is relative to the run folder, in a folder of its own."""
        with replacing(self.path / name) as scratch:
            pq.write_table(documents, scratch, compression="zstd")
        seal((self.path / name).parent)

    def predictions(self, result: Result) -> pa.Table:
        """A row for each test document of the cell's corpus, in the test documents' order."""
        return pyarrow.json.read_json(
            self._intact(self.path / result.cell) / "documents.jsonl",
            pyarrow.json.ReadOptions(block_size=1 << 24),
            pyarrow.json.ParseOptions(explicit_schema=_PREDICTIONS),
        )

    def write_predictions(self, result: Result, predictions: pa.Table) -> None:
        cell = self.path / result.cell
        rows = (to_json(row) + b"\n" for row in predictions.to_pylist())
        write_atomically(cell / "documents.jsonl", b"".join(rows))
        write_atomically(cell / "cell.json", result.model_dump_json(indent=1))
        seal(cell)

    def _intact(self, folder: Path) -> Path:
        if not is_intact(folder):
            raise InputError(f"{folder} is missing or damaged. Repeat the run to rebuild it.")
        return folder
