"""A corpus whose splits are read, sampled and prepared when first asked for."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from harness import rouge
from harness.data import length, publishers
from harness.data.columns import Columns
from harness.data.prepare import prepare, write_tables
from harness.data.publishers import PUBLISHERS, Publishers, download_list, list_name
from harness.data.records import Record
from harness.data.rows import in_one_shard_each, rows_of
from harness.data.sentences import splitter_name
from harness.data.sources import SAMPLE, SPLITS, SplitName, open_source
from harness.data.split import TABLE, Split
from harness.data.survey import Survey
from harness.digest import digest, file_digest, source_digest
from harness.errors import InputError
from harness.files import build_once, cache_folder
from harness.progress import Advance, Listener, ignore
from harness.results import SplitSummary

_SURVEY = "survey.json"


class Corpus:
    def __init__(
        self,
        data: str,
        url_lists: Path | None = None,
        limit: int | None = None,
        columns: Mapping[str, str] | None = None,
        profile: str | None = None,
        listener: Listener = ignore,
        scored: Collection[SplitName] = ("validation", "test"),
    ) -> None:
        """The `scored` splits decide the defaults that depend on the corpus."""
        if url_lists and not url_lists.is_dir():
            raise InputError(
                f"There is no folder {url_lists}. Check the path given to --url-lists."
            )
        self.columns = Columns(columns)
        self.source = open_source(data)
        self.contents = {
            name: [(file.name, file_digest(file)) for file in raw.files]
            for name, raw in self.source.splits.items()
        }
        self.bundled = Path(data) == SAMPLE
        self.limit = limit
        self._url_lists = url_lists
        self._asked_profile = profile
        self._listener = listener
        self._scored = [name for name in scored if name in self.source.splits]
        self._prepared: dict[SplitName, Split] = {}
        self.survey = cache(self._survey)

    @cached_property
    def is_cnn_dailymail(self) -> bool:
        """All of it or a part, in any form."""
        return self.source.cnn_dailymail or all(self.survey(n).cnn_dailymail for n in self._scored)

    @cached_property
    def profile(self) -> str:
        """The ROUGE profile that was asked for, or else one that does not damage the text."""
        surveys = [] if self.source.cnn_dailymail else map(self.survey, self._scored)
        damages = [damage for survey in surveys for damage in survey.damages.values()]
        return rouge.choose_profile(self._asked_profile, damages, self._listener)

    @cached_property
    def summary_length(self) -> length.Length:
        if self.is_cnn_dailymail:
            return length.CONVENTION
        if "test" not in self._scored or (
            "validation" in self._scored and any(self.survey("validation").usable)
        ):
            return length.from_validation(self.split("validation").open())
        return length.from_references(self.split("test").open())

    def is_whole(self, name: SplitName) -> bool:
        """Whether a prepared split is all of CNN/DailyMail's."""
        if name not in self._prepared:
            return False
        survey = self.survey(name)
        is_all_used = len(self._prepared[name].open()) == sum(survey.usable)
        return is_all_used and publishers.is_whole(name, survey.sources)

    def split(self, name: SplitName, publishers_needed: bool = True) -> Split:
        if name not in self.source.splits:
            raise InputError(
                f"{self.source.name} has no {name} split, which training needs. Give --data a "
                "folder with train, validation and test files, or leave out the trained systems "
                "with --systems."
            )
        if name not in self._prepared:
            self._prepared[name] = self._prepare(name)
        if publishers_needed and self._url_lists and self.survey(name).unnamed:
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
        survey = self.survey(name)
        rows = zip(survey.sources, survey.usable, strict=True)
        usable = [usable for source, usable in rows if corpus in ("combined", source)]
        return SplitSummary(
            corpus=corpus,
            split=name,
            available=len(usable),
            documents=len(documents),
            empty=usable.count(False),
            mean_words=pc.mean(documents.table["length"]).as_py(),
            mean_sentences=documents.sentence_counts.mean(),
            reading=survey.reading if corpus == "combined" else {},
        )

    def _url_list(self, name: SplitName) -> Path | None:
        if self._url_lists:
            path = self._url_lists / list_name(name)
            return path if path.is_file() else None
        return download_list(name) if self.source.cnn_dailymail else None

    def _key(self, name: SplitName) -> str:
        url_list = self._url_list(name)
        named = {role: name for role, name in self.columns.named.items() if role != "prediction"}
        return digest(
            self.contents[name],
            url_list and file_digest(url_list),
            [name, self.source.cnn_dailymail, named, splitter_name(), source_digest(__file__)],
        )

    def _survey(self, name: SplitName) -> Survey:
        def build(folder: Path) -> None:
            records = in_one_shard_each(self._records(name), self.columns)
            survey = Survey.of(rows_of(records, self.columns), Publishers(self._url_list(name)))
            if self.source.cnn_dailymail and self._url_list(name):
                publishers.check_whole(name, survey.sources)
            (folder / _SURVEY).write_text(survey.model_dump_json(), encoding="utf-8")

        folder = build_once(cache_folder() / "corpora" / f"survey-{self._key(name)}", build)
        return Survey.model_validate_json((folder / _SURVEY).read_bytes())

    def _records(self, name: SplitName) -> Iterator[Record]:
        return self.source.splits[name].records(self.columns.names)

    def _prepare(self, name: SplitName) -> Split:
        survey = self.survey(name)
        if not any(survey.usable):
            raise InputError(
                f"The {name} split of {self.source.name} has no row with both an article and a "
                "reference. Check the file and its columns."
            )
        # Labels and rewards do not follow the scorer, so that rescoring retrains nothing.
        words = "unicode" if self.profile == "unicode" else "rouge-score"

        def build(folder: Path) -> None:
            chosen = _sample(np.array(survey.sources), np.array(survey.usable), self.limit)
            rows = zip(rows_of(self._records(name), self.columns), survey.sources, strict=True)
            total = int(chosen.sum())
            write_tables(
                folder / TABLE,
                prepare((row._replace(source=s) for row, s in compress(rows, chosen)), words),
                lambda done: self._listener(Advance(f"Preparing {name}", done, total)),
            )

        key = digest(self._key(name), self.limit, words)
        return Split(name, (build_once(cache_folder() / "corpora" / f"documents-{key}", build),))


def _sample(sources: np.ndarray, usable: np.ndarray, limit: int | None) -> np.ndarray:
    """Marks at most `limit` usable rows of each publisher. A larger sample holds a smaller one."""
    chosen = np.zeros(len(sources), bool)
    for source in np.unique(sources):
        rows = np.flatnonzero(usable & (sources == source))
        chosen[np.random.default_rng(0).permutation(rows)[:limit]] = True
    return chosen
