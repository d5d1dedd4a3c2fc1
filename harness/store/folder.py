"""A run folder: where each record lies, and how it is read and written."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic_core import to_json

from harness.core.digest import digest
from harness.core.documents import Documents
from harness.core.errors import Damaged, InputError
from harness.core.files import is_intact, replacing, seal, write_atomically
from harness.metrics.evaluation import PREDICTIONS
from harness.store.migrations import read_record
from harness.store.records import MetricRecord, Result, Run
from harness.store.report_files import ReportFiles

SentenceScores = list[float | None] | None  # None within it for a sentence that has no score

_RESULTS = "results.json"
_TABLES = Path("cells", "tables")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.results = self.path / _RESULTS
        # The copy of a run's tables opens as a folder of its own, and shares the run's cells.
        is_a_copy = self.path.resolve().parent.match(str(_TABLES))
        self.root = self.path.resolve().parents[2] if is_a_copy else self.path

    def read(self) -> Run:
        """If `results.json` is damaged or gone, from its latest copy."""
        try:
            return self._parse(self.results)
        except InputError as error:
            copies = sorted((copy.results for copy in self.copies()), key=_modified, reverse=True)
            for copy in copies if isinstance(error, Damaged) or not self.results.exists() else []:
                with suppress(Damaged):
                    return self._parse(copy)
            if isinstance(error, Damaged) and self.has_cells():
                raise Damaged(
                    f"{self.results} is damaged. Repeat the run, which rebuilds it."
                ) from None
            raise

    def copies(self) -> list["RunFolder"]:
        return [RunFolder(path.parent) for path in self.path.glob(f"{_TABLES}/*/{_RESULTS}")]

    def has_cells(self) -> bool:
        return any(self.path.glob("cells/*/seal.json"))

    def write(self, run: Run) -> None:
        """The reports that stood in the folder are out of date, and go."""
        ReportFiles.of(self.path).remove(self.path)
        self.write_copy(run)
        write_atomically(self.results, run.model_dump_json(indent=1))

    def write_copy(self, run: Run) -> None:
        write_atomically(self.copy_of(run).results, run.model_dump_json(indent=1))

    def copy_of(self, run: Run) -> "RunFolder":
        """Where the latest rows under this run's terms are kept, whatever runs afterwards."""
        test = run.data.test_digest or self.test_documents(run).digest
        return RunFolder(self.root / _TABLES / digest(run.suite, run.scale, run.rouge, test))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other runs out. The operating system frees the lock of a killed run."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        try:
            held = FileLock(self.root / ".harness.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or give --out another folder."
            ) from None
        with held:
            yield

    def test_documents(self, run: Run) -> Documents:
        """With the columns id, source, sentences, references, length (in words) and oracle."""
        path = self.root / run.data.test
        table = pq.ParquetFile(self._intact(path.parent) / path.name).read()
        if "references" not in table.column_names:  # format 1 had one for each document
            only = table["reference"].combine_chunks()
            starts = pa.py_buffer(np.arange(len(only) + 1, dtype=np.int32))
            lists = pa.Array.from_buffers(
                pa.list_(only.type), len(only), [None, starts], children=[only]
            )
            table = table.drop_columns("reference").append_column("references", lists)
        return Documents(table)

    def write_test_documents(self, name: str, documents: pa.Table) -> None:
        """`name` is relative to the run folder, in a folder of its own."""
        with replacing(self.root / name) as scratch:
            pq.write_table(documents, scratch, compression="zstd")
        seal((self.root / name).parent)

    def predictions(self, result: Result) -> pa.Table:
        """A row for each test document of the cell's corpus, in the test documents' order."""
        return pyarrow.json.read_json(
            self._intact(self.root / result.cell) / "documents.jsonl",
            pyarrow.json.ReadOptions(block_size=1 << 24),
            pyarrow.json.ParseOptions(PREDICTIONS, unexpected_field_behavior="ignore"),
        )

    def sentence_scores(self, result: Result, rows: Iterable[int]) -> dict[int, SentenceScores]:
        """Of some rows of a cell. Format 1 and summaries made elsewhere have none."""
        wanted = set(rows)
        with (self.root / result.cell / "documents.jsonl").open("rb") as lines:
            chosen = ((row, line) for row, line in enumerate(lines) if row in wanted)
            return {row: json.loads(line).get("scores") for row, line in chosen}

    def write_predictions(self, result: Result, predictions: pa.Table) -> None:
        cell = self.root / result.cell
        rows = (to_json(row) + b"\n" for row in predictions.to_pylist())
        write_atomically(cell / "documents.jsonl", b"".join(rows))
        write_atomically(cell / "cell.json", result.model_dump_json(indent=1))
        seal(cell)

    def stored_result(self, cell: str) -> Result | None:
        if not is_intact(self.root / cell):
            return None
        return Result.model_validate_json((self.root / cell / "cell.json").read_bytes())

    def values_folder(self, result: Result, metric: MetricRecord) -> Path:
        return self.root / "cells" / "metrics" / f"{metric.name}-{digest(metric.key, result.cell)}"

    def values(self, result: Result, metric: MetricRecord) -> list[float]:
        """A further metric's, for each of the cell's documents."""
        folder = self._intact(self.values_folder(result, metric))
        return json.loads((folder / "values.json").read_bytes())

    def write_values(self, result: Result, metric: MetricRecord, values: list[float]) -> None:
        write_atomically(self.values_folder(result, metric) / "values.json", json.dumps(values))
        seal(self.values_folder(result, metric))

    def _parse(self, path: Path) -> Run:
        return read_record(Run, path, "run folder")

    def _intact(self, folder: Path) -> Path:
        if not is_intact(folder):
            raise InputError(f"{folder} is missing or damaged. Repeat the run to rebuild it.")
        return folder


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
