"""CNN/DailyMail's two publishers: their names, their counts, and the lists that tell them apart."""

import hashlib
import re
import unicodedata
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

from harness.core.documents import COMBINED
from harness.core.errors import InputError
from harness.core.files import build_once, cache_folder, read_text
from harness.data.rows import Row
from harness.data.sources import SplitName

CNN, DAILYMAIL = PUBLISHERS = "cnn", "dailymail"
LABELS = {CNN: "CNN", DAILYMAIL: "DailyMail", COMBINED: "CNN/DailyMail"}
URL_LISTS = (
    "https://raw.githubusercontent.com/abisee/cnn-dailymail/"
    "b15ad0a2db0d407a84b8ca9b5731e1f1c4bd24b9/url_lists"
)
# The stories of Hermann et al. (2015). The Hub leaves out 114 training stories that have no text.
STORIES = {"train": (90_266, 196_961), "validation": (1_220, 12_148), "test": (1_093, 10_397)}
_WITHOUT_TEXT = {"train": 114}
_CNN_MARKER = re.compile(r"[^.]{0,60}\(\s*CNN\s*\)", re.IGNORECASE)
_SHA1 = re.compile("[0-9a-f]{40}", re.IGNORECASE)
_SPELLINGS = {CNN: CNN, DAILYMAIL: DAILYMAIL, "dm": DAILYMAIL}


def list_name(split: SplitName) -> str:
    return f"cnn_wayback_{'training' if split == 'train' else split}_urls.txt"


def download_list(split: SplitName) -> Path:
    name = list_name(split)

    def download(folder: Path) -> None:
        try:
            with urllib.request.urlopen(f"{URL_LISTS}/{name}", timeout=10) as response:
                content = response.read()
            if not content.startswith(b"http"):
                raise ValueError("the answer is not a list of URLs")
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(
                f"Cannot download {URL_LISTS}/{name} ({error}), which tells CNN from DailyMail. "
                "Put it in a folder and name that with --url-lists."
            ) from None
        (folder / name).write_bytes(content)

    return build_once(cache_folder() / "url-lists" / split, download) / name


class Publishers:
    """Names each row's subset: by its `source` column, else by CNN's URL list, else as ""."""

    def __init__(self, url_list: Path | None) -> None:
        self._list = url_list
        urls = read_text(url_list).split() if url_list else []
        self._cnn = {hashlib.sha1(url.encode()).hexdigest() for url in urls}
        self.unnamed = 0  # rows with neither a column nor a list
        self._unlisted = 0
        self._marked: list[str] = []

    def of(self, row: Row) -> str:
        if row.source is not None:
            name = " ".join(unicodedata.normalize("NFKC", row.source).lower().split())
            publisher = _SPELLINGS.get(re.sub(r"[\W_]", "", name), name)
        elif self._list is None:
            publisher = ""
            self.unnamed += 1
        elif not _SHA1.fullmatch(row.id):
            raise InputError(
                f"{row.article.place}: the id {row.id!r} is not the SHA-1 of a URL, so the URL "
                "lists cannot tell its publisher. Add a `source` column, or leave out --url-lists."
            )
        elif row.id.lower() in self._cnn:
            publisher = CNN
        else:
            publisher = DAILYMAIL
            self._unlisted += 1
            if row.article.pieces and _CNN_MARKER.match(row.article.pieces[0]):
                self._marked.append(row.article.place)
        return publisher

    def check_markers(self) -> None:
        # In the whole corpus, the odd DailyMail article may open by citing CNN.
        if len(self._marked) > self._unlisted // 1000:
            raise InputError(
                f'{len(self._marked):,} articles open with "(CNN)" but are not in {self._list} '
                f"(the first: {self._marked[0]}). The ids or the list are wrong: use the Hub's ids "
                "and CNN's whole list for this split, or add a `source` column."
            )


def is_a_story(row: Row, publisher: str) -> bool:
    """Whether a row is CNN/DailyMail's: by its publisher, or else by having the Hub's form."""
    if row.source is not None or publisher:
        return publisher in PUBLISHERS
    return ("reference", "highlights") in row.columns and _SHA1.fullmatch(row.id) is not None


def is_whole(split: SplitName, sources: Sequence[str]) -> bool:
    short = [n - sources.count(name) for name, n in zip(PUBLISHERS, STORIES[split], strict=True)]
    is_alone = len(sources) == sum(STORIES[split]) - sum(short)
    return is_alone and min(short) >= 0 and sum(short) <= _WITHOUT_TEXT.get(split, 0)


def check_whole(split: SplitName, sources: Sequence[str]) -> None:
    if not is_whole(split, sources):
        cnn, dailymail = map(sources.count, PUBLISHERS)
        raise InputError(
            f"The {split} split has {cnn:,} CNN and {dailymail:,} DailyMail articles; "
            f"CNN/DailyMail has {STORIES[split][0]:,} and {STORIES[split][1]:,}. This copy "
            "or the URL list is not whole: download them again, or give --data the folder "
            "that holds the files, to use them as a sample."
        )
