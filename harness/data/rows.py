"""From a record with any of the usual column names to an article and its reference."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from harness.data.records import Lines, Record
from harness.errors import InputError, unknown

MOST_CHARACTERS = 1_000_000
MOST_REFERENCE_CHARACTERS = 50_000

# In order of preference.
_USUAL_COLUMNS = {
    "id": ("id", "article_id", "doc_id", "document_id"),
    "article": (
        *("article", "document", "text", "article_text", "src", "sentences"),
        *("body", "content", "report", "story"),
    ),
    "reference": (
        *("highlights", "summary", "abstract", "abstract_text", "reference", "tgt", "target"),
    ),
    "source": ("source", "publisher"),
}
_PRINTED_LIST = re.compile(r"""\[+['"].*['"]\]+""", re.DOTALL)
_SENTENCE_TAGS = re.compile(r"</?S>")  # around each sentence of the PubMed and arXiv abstracts


class Row(NamedTuple):
    place: str
    id: str
    source: str | None  # None where the data has no such column
    article: list[str]
    ready_split: bool  # `article` holds sentences, not passages
    reference: list[str]


class Columns:
    """Finds the column for each role: the one that the user named, else a usual one."""

    def __init__(self, named: Mapping[str, str]) -> None:
        for role in named:
            if role not in _USUAL_COLUMNS:
                raise unknown("column role", role, _USUAL_COLUMNS)
        self.named = {role: name.strip().lower() for role, name in named.items()}
        self.choices = _USUAL_COLUMNS | {role: (name,) for role, name in self.named.items()}
        self.names = list(dict.fromkeys(n for names in self.choices.values() for n in names))

    def find(self, role: str, record: Record, required: bool = True) -> str | None:
        name = next((name for name in self.choices[role] if name in record.fields), None)
        if name is None and (required or role in self.named):
            raise InputError(
                f"{record.place}: no {role} column ({' or '.join(map(repr, self.choices[role]))}) "
                f"among {', '.join(map(repr, record.fields))}. Rename yours, or name it with "
                f"--columns {role}=NAME."
            )
        return name


def rows_of(records: Iterable[Record], columns: Columns) -> Iterator[Row]:
    for number, record in enumerate(records, 1):
        place, fields = record
        article_column = columns.find("article", record)
        source_column = columns.find("source", record, required=False)
        identifier = fields.get(columns.find("id", record, required=False) or "id")
        value = fields[article_column or ""]
        if isinstance(value, str) and _PRINTED_LIST.fullmatch(value):
            raise InputError(
                f"{place}: the article is a list written as text, as in a CSV export. Save "
                "sentence lists as JSON Lines or Parquet."
            )
        article = texts_of([value] if isinstance(value, str) else value, place, "article")
        reference = texts_of(fields[columns.find("reference", record) or ""], place, "reference")
        check_size(article, MOST_CHARACTERS, place, "article")
        check_size(reference, MOST_REFERENCE_CHARACTERS, place, "reference")
        has_source = source_column is not None and source_column != article_column
        yield Row(
            place,
            str(number if identifier in (None, "") else identifier).strip(),
            str(fields[source_column or ""] or "") if has_source else None,
            article,
            ready_split=not isinstance(value, str | Lines),
            reference=[_SENTENCE_TAGS.sub("", sentence) for sentence in reference],
        )


def texts_of(value: Any, place: str, role: str) -> list[str]:
    """The non-blank texts in a string of lines, a list of strings or a list of token lists."""
    if value is None:
        return []
    try:
        if not isinstance(value, str | list):
            raise TypeError
        items = value.split("\n") if isinstance(value, str) else value
        texts = [" ".join(item) if isinstance(item, list) else item for item in items]
        "".join(texts).encode()
    except TypeError:
        raise InputError(
            f"{place}: the {role} is neither text nor a list of sentences. Fix or remove the row."
        ) from None
    except UnicodeEncodeError:
        raise InputError(
            f"{place}: the {role} holds half of a surrogate pair. Fix or remove the row."
        ) from None
    return [text for text in texts if text and not text.isspace()]


def check_size(texts: list[str], limit: int, place: str, role: str) -> None:
    if (size := sum(map(len, texts))) > limit:
        raise InputError(
            f"{place}: the {role} has {size:,} characters, and the limit is {limit:,}. Divide or "
            "remove it."
        )
