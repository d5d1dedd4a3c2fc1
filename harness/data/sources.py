"""Where a corpus comes from: a folder, a file or the Hub."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from harness.core.errors import InputError
from harness.core.hub import check_reachable, failure_of, is_hub_id
from harness.data.records import (
    FORMATS,
    ONE_DOCUMENT,
    Record,
    format_of,
    holds_rows,
    read_records,
    record_at,
    target_of,
)

SplitName = Literal["train", "validation", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "validation", "test")

CNN_DAILYMAIL = "abisee/cnn_dailymail"
_CNN_DAILYMAIL_VERSION = "3.0.0"
SAMPLE = Path(__file__).parent / "sample"

_SPLIT_WORDS: dict[SplitName, set[str]] = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "dev"},
    "test": {"test", "testing"},
}


@dataclass(frozen=True)
class RawSplit:
    files: list[Path]  # their content decides the records
    records: Callable[[Collection[str]], Iterator[Record]]  # given the names that a header may hold


@dataclass(frozen=True)
class Source:
    name: str
    splits: dict[SplitName, RawSplit]
    cnn_dailymail: bool = False  # the Hub's data set, whose publishers come from CNN's URL lists


def open_source(data: str) -> Source:
    path = Path(data).expanduser()
    repository, _, configuration = data.partition(":")
    if (path / _CNN_DAILYMAIL_VERSION).is_dir():  # a clone of the Hub's repository
        source = _through_datasets(str(path), _CNN_DAILYMAIL_VERSION, path.resolve().name)
    elif path.is_dir():
        source = Source("bundled sample" if path == SAMPLE else path.resolve().name, _folder(path))
    elif path.is_file():
        source = Source(path.name, {"test": _files([path])})
    elif is_hub_id(repository) and format_of(path) not in FORMATS:
        default = _CNN_DAILYMAIL_VERSION if repository == CNN_DAILYMAIL else None
        source = _from_hub(repository, configuration or default)
    else:
        raise InputError(f"There is no file or folder {data}. Check the path given to --data.")
    if "test" not in source.splits:
        raise InputError(
            f"{data} has no test split. A folder needs a file or subfolder with `test` in its "
            f"name ({', '.join(FORMATS)}, gzipped or not); or give --data one file."
        )
    return source


def _split_named(name: str) -> SplitName | None:
    words = set(re.split("[^a-z]+", name.lower()))
    return next((split for split, known in _SPLIT_WORDS.items() if words & known), None)


def _data_files(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    files = sorted(path for path in visible if format_of(path) in FORMATS and path.is_file())
    return [*filter(holds_rows, files)] or files  # beside rows, lines of text are their export


def _folder(folder: Path) -> dict[SplitName, RawSplit]:
    files = _data_files(folder)
    if files and all(format_of(file) in ONE_DOCUMENT for file in files):
        return {"test": _files(files)}
    found: dict[SplitName, list[Path]] = {}
    for entry in files + sorted(path for path in folder.iterdir() if path.is_dir()):
        if split := _split_named(entry.name):
            found.setdefault(split, []).append(entry)
    for split, entries in found.items():
        # Shards differ only in their numbers. Anything else may be the same data twice.
        if len({re.sub(r"\d+", "", entry.name) for entry in entries}) > 1:
            raise InputError(
                f"{folder} has more than one {split} set ({', '.join(e.name for e in entries)}). "
                "Keep one, or give --data one file."
            )
    return {
        split: _files([f for e in entries for f in (_data_files(e) if e.is_dir() else [e])])
        for split, entries in found.items()
    }


def _files(files: list[Path]) -> RawSplit:
    targets = [*filter(None, map(target_of, files))]
    return RawSplit(
        files + targets, lambda names: chain.from_iterable(read_records(f, names) for f in files)
    )


def _from_hub(repository: str, configuration: str | None) -> Source:
    import datasets

    try:
        check_reachable(repository, "README.md", "dataset")
    except Exception as unreachable:
        # Offline, `datasets` goes straight to its cache instead of retrying for a minute.
        offline, datasets.config.HF_HUB_OFFLINE = datasets.config.HF_HUB_OFFLINE, True
        try:
            return _through_datasets(repository, configuration, repository)
        except InputError:
            raise InputError(
                f"{repository} is not a local path, and cannot be had from the Hub "
                f"({failure_of(unreachable)}). Check the name and the connection, give --data a "
                "local folder or file, or try --scale demo, whose data is bundled."
            ) from None
        finally:
            datasets.config.HF_HUB_OFFLINE = offline
    return _through_datasets(repository, configuration, repository)


def _through_datasets(path: str, configuration: str | None, name: str) -> Source:
    import datasets

    try:
        loaded = datasets.load_dataset(path, configuration)
    except Exception as error:
        raise InputError(
            f"Cannot load the data set {path} ({failure_of(error)}). Choose a configuration with "
            "--data NAME:CONFIGURATION, or give --data a local folder."
        ) from None
    splits = {
        split: RawSplit(
            [Path(file["filename"]) for file in rows.cache_files],
            partial(_dataset_records, rows, f"{name} {key}"),
        )
        for key, rows in loaded.items()
        for split, known in _SPLIT_WORDS.items()
        if key.lower() in known
    }
    return Source(
        f"{name} {configuration or ''}".strip(),
        splits,
        cnn_dailymail=configuration == _CNN_DAILYMAIL_VERSION and name.endswith("cnn_dailymail"),
    )


def _dataset_records(rows: Any, name: str, _: Collection[str]) -> Iterator[Record]:
    batches = rows.with_format("arrow").iter(batch_size=1024)
    for number, fields in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
        yield record_at(name, f"row {number}", fields)
