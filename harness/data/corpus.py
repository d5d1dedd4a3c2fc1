"""A corpus whose splits are read, sampled and prepared when first asked for."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from harness.core.digest import digest, file_digest, files_digest
from harness.core.documents import COMBINED
from harness.core.errors import InputError
from harness.core.files import build_once, cache_folder
from harness.core.progress import Advance, Listener, ignore
from harness.data import cnn_dailymail, length
from harness.data.cnn_dailymail import Publishers, download_list, list_name
from harness.data.columns import Columns
from harness.data.prepare import prepare, write_tables
from harness.data.records import Record
from harness.data.rows import in_one_shard_each, rows_of
from harness.data.sentences import splitter_name
from harness.data.sources import SAMPLE, SPLITS, SplitName, open_source
from harness.data.split import TABLE, Split
from harness.data.survey import Survey
from harness.metrics import rouge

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
        self.digest = digest(self.contents)
        self.bundled = Path(data) == SAMPLE
        self.limit = limit
        self._url_lists = url_lists
        self._asked_profile = profile
        self._listener = listener
        self._scored = [name for name in scored if name in self.source.splits]
        self.prepared: dict[SplitName, Split] = {}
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
        if name not in self.prepared:
            return False
        survey = self.survey(name)
        is_all_used = len(self.prepared[name].open()) == sum(survey.usable)
        return is_all_used and cnn_dailymail.is_whole(name, survey.sources)

    def split(self, name: SplitName, publishers_needed: bool = True) -> Split:
        if name not in self.source.splits:
            raise InputError(
                f"{self.source.name} has no {name} split, which training needs. Give --data a "
                "folder with train, validation and test files, or leave out the trained systems "
                "with --systems."
            )
        if name not in self.prepared:
            self.prepared[name] = self._prepare(name)
        if publishers_needed and self._url_lists and self.survey(name).unnamed:
            raise InputError(
                f"{self._url_lists / list_name(name)} is missing, so the {name} split cannot be "
                "divided into CNN and DailyMail. Add it from github.com/abisee/cnn-dailymail, or "
                "leave out the systems that need this split with --systems."
            )
        return self.prepared[name]

    def corpora(self, name: SplitName = "test") -> list[str]:
        """The subsets that have documents in a prepared split, and then all of it."""
        present = pc.unique(self.prepared[name].open().table["source"]).to_pylist()
        return [*sorted(filter(None, present)), COMBINED]

    def leaked(self) -> int | None:
        """How many test articles are also training articles; None if those were not read."""
        if "train" not in self.prepared:
            return None
        train, test = (self.prepared[name].open().table["digest"] for name in SPLITS[::2])
        return pc.sum(pc.is_in(test, train.combine_chunks())).as_py()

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
            [name, self.source.cnn_dailymail, named, splitter_name(), _reader_digest()],
        )

    def _survey(self, name: SplitName) -> Survey:
        def build(folder: Path) -> None:
            records = in_one_shard_each(self._records(name), self.columns)
            survey = Survey.of(rows_of(records, self.columns), Publishers(self._url_list(name)))
            if self.source.cnn_dailymail and self._url_list(name):
                cnn_dailymail.check_whole(name, survey.sources)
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
        return Split(
            name, (build_once(cache_folder() / "corpora" / f"documents-{key}", build),), words
        )


@cache
def _reader_digest() -> str:
    """Preparing again is cheap, and what is keyed by the prepared text is not lost by it."""
    folders = (Path(file).parent for file in (__file__, rouge.__file__))
    return files_digest(path for folder in folders for path in folder.rglob("*.py"))


def _sample(sources: np.ndarray, usable: np.ndarray, limit: int | None) -> np.ndarray:
    """Marks at most `limit` usable rows of each publisher. A larger sample holds a smaller one."""
    chosen = np.zeros(len(sources), bool)
    for source in np.unique(sources):
        rows = np.flatnonzero(usable & (sources == source))
        chosen[np.random.default_rng(0).permutation(rows)[:limit]] = True
    return chosen
