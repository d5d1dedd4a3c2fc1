"""A corpus whose splits are read, sampled and prepared when first asked for."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from harness.data.prepare import prepare, write_tables
from harness.data.publishers import PUBLISHERS, Publishers, download_list, list_name
from harness.data.rows import Columns, Row, rows_of
from harness.data.sentences import splitter_name
from harness.data.sources import SAMPLE, SPLITS, SplitName, open_source
from harness.data.split import TABLE, Split
from harness.digest import digest, file_digest, source_digest
from harness.errors import InputError
from harness.files import build_once, cache_folder
from harness.progress import Advance, Listener, ignore
from harness.results import SplitSummary

_COUNTS = "counts.json"


class Corpus:
    def __init__(
        self,
        data: str,
        url_lists: Path | None = None,
        limit: int | None = None,
        columns: Mapping[str, str] | None = None,
        profile: str = "rouge-score",
        listener: Listener = ignore,
    ) -> None:
        if url_lists and not url_lists.is_dir():
            raise InputError(
                f"There is no folder {url_lists}. Check the path given to --url-lists."
            )
        self._columns = Columns(columns or {})
        self.source = open_source(data)
        self.contents = {
            name: [(file.name, file_digest(file)) for file in raw.files]
            for name, raw in self.source.splits.items()
        }
        self.bundled = Path(data) == SAMPLE
        self.limit = limit
        self._url_lists = url_lists
        # Labels and rewards do not follow the scorer, so that rescoring retrains nothing.
        self.word_profile = "unicode" if profile == "unicode" else "rouge-score"
        self._listener = listener
        self._prepared: dict[SplitName, Split] = {}

    def split(self, name: SplitName, publishers_needed: bool = True) -> Split:
        if name not in self.source.splits:
            raise InputError(
                f"{self.source.name} has no {name} split, which training needs. Give --data a "
                "folder with train, validation and test files, or leave out the trained systems "
                "with --systems."
            )
        if name not in self._prepared:
            self._prepared[name] = self._prepare(name)
        if publishers_needed and self._url_lists and self._counts(name)["unnamed"]:
            raise InputError(
                f"{self._url_lists / list_name(name)} is missing, so the {name} split cannot be "
                "divided into CNN and DailyMail. Add it from github.com/abisee/cnn-dailymail, or "
                "leave out the systems that need this split with --systems."
            )
        return self._prepared[name]

    def corpora(self, name: SplitName = "test") -> list[str]:
        """Those of cnn, dailymail and combined that have documents in a prepared split."""
        present = pc.unique(self._prepared[name].open().table["source"]).to_pylist()
        return [*(publisher for publisher in PUBLISHERS if publisher in present), "combined"]

    def summaries(self) -> list[SplitSummary]:
        """Of the splits prepared so far."""
        return [
            self._summary(name, corpus)
            for name in SPLITS
            if name in self._prepared
            for corpus in self.corpora(name)
        ]

    def leaked(self) -> int | None:
        """How many test articles are also training articles; None if those were not read."""
        if "train" not in self._prepared:
            return None
        train, test = (self._prepared[name].open().table["digest"] for name in SPLITS[::2])
        return pc.sum(pc.is_in(test, train.combine_chunks())).as_py()

    def _summary(self, name: SplitName, corpus: str) -> SplitSummary:
        documents = self._prepared[name].of_corpus(corpus).open()
        available, empty = (
            sum(counts.values()) if corpus == "combined" else counts.get(corpus, 0)
            for counts in map(self._counts(name).get, ("available", "empty"))
        )
        return SplitSummary(
            corpus=corpus,
            split=name,
            available=available,
            documents=len(documents),
            empty=empty,
            mean_words=pc.mean(documents.table["length"]).as_py(),
            mean_sentences=documents.sentence_counts.mean(),
        )

    def _counts(self, name: SplitName) -> Any:
        return json.loads((self._prepared[name].folders[0] / _COUNTS).read_bytes())

    def _url_list(self, name: SplitName) -> Path | None:
        if self._url_lists:
            path = self._url_lists / list_name(name)
            return path if path.is_file() else None
        return download_list(name) if self.source.cnn_dailymail else None

    def _prepare(self, name: SplitName) -> Split:
        url_list = self._url_list(name)
        key = digest(
            self.contents[name],
            url_list and file_digest(url_list),
            [name, self.source.cnn_dailymail, self.limit, self._columns.named, self.word_profile],
            [splitter_name(), source_digest(__file__)],
        )
        folder = cache_folder() / "corpora" / f"documents-{key}"
        return Split(name, (build_once(folder, lambda _: self._build(name, url_list, folder)),))

    def _rows(self, name: SplitName) -> Iterator[Row]:
        return rows_of(self.source.splits[name].records(self._columns.names), self._columns)

    def _build(self, name: SplitName, url_list: Path | None, folder: Path) -> None:
        # A quick first pass finds any malformed row before the slow one starts.
        publishers = Publishers(url_list)
        found = [
            (publishers.of(row), bool(row.article and row.reference)) for row in self._rows(name)
        ]
        if not any(usable for _, usable in found):
            raise InputError(
                f"The {name} split of {self.source.name} has no row with both an article and a "
                "reference. Check the file and its columns."
            )
        publishers.check_markers()
        if self.source.cnn_dailymail and url_list:
            publishers.check_whole(name)
        sources, usable = map(np.array, zip(*found, strict=True))
        chosen = _sample(sources, usable, self.limit)
        rows = (
            row._replace(source=source)
            for row, (source, _) in compress(zip(self._rows(name), found, strict=True), chosen)
        )
        total = int(chosen.sum())
        write_tables(
            folder / TABLE,
            prepare(rows, self.word_profile),
            lambda done: self._listener(Advance(f"Preparing {name}", done, total)),
        )
        empty = Counter(sources[~usable].tolist())
        counts = {"available": publishers.counts, "empty": empty, "unnamed": publishers.unnamed}
        (folder / _COUNTS).write_text(json.dumps(counts))


def _sample(sources: np.ndarray, usable: np.ndarray, limit: int | None) -> np.ndarray:
    """Marks at most `limit` usable rows of each publisher. A larger sample holds a smaller one."""
    chosen = np.zeros(len(sources), bool)
    for source in np.unique(sources):
        rows = np.flatnonzero(usable & (sources == source))
        chosen[np.random.default_rng(0).permutation(rows)[:limit]] = True
    return chosen
