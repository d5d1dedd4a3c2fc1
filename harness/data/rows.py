"""From a record to an article and its references."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.core.errors import InputError
from harness.data.columns import Columns, id_in
from harness.data.records import Record
from harness.data.text import RawText, read_alternatives, read_field


class Row(NamedTuple):
    number: int  # among all the rows of its split, from 1
    id: str  # by default its number
    source: str | None  # None where the data has no such column
    article: RawText
    references: list[RawText]  # none is empty
    columns: tuple[tuple[str, str], ...] = ()  # each role, and the column that it was read from

    @property
    def is_usable(self) -> bool:
        return bool(self.article.pieces and self.references)


def rows_of(records: Iterable[Record], columns: Columns) -> Iterator[Row]:
    for number, record in enumerate(records, 1):
        article, reference = columns.find("article", record), columns.find("reference", record)
        identifier, source = columns.optional("id", record), columns.optional("source", record)
        found = {"article": article, "reference": reference, "id": identifier, "source": source}
        yield Row(
            number,
            id_in(record, identifier) or str(number),
            (id_in(record, source) or "") if source else None,
            read_field(record.fields[article], record.place, "article"),
            references_in(record, reference, columns),
            tuple((role, name) for role, name in found.items() if name),
        )


def articles_of(records: Iterable[Record], columns: Columns) -> Iterator[Row]:
    """Rows that need no reference."""
    for number, record in enumerate(records, 1):
        article = read_field(
            record.fields[columns.find("article", record)], record.place, "article"
        )
        identifier = id_in(record, columns.optional("id", record))
        yield Row(number, identifier or str(number), None, article, [])


def references_in(record: Record, column: str, columns: Columns) -> list[RawText]:
    if columns.holds_alternatives(column):
        return read_alternatives(record.fields[column], record.place)
    text = read_field(record.fields[column], record.place, "reference")
    return [text] if text.pieces else []


def in_one_shard_each(records: Iterable[Record], columns: Columns) -> Iterator[Record]:
    """The same records. An id in two files shows that they are versions, and not shards."""
    files: dict[str, str] = {}
    for record in records:
        identifier = id_in(record, columns.optional("id", record))
        if identifier and files.setdefault(identifier, record.file) != record.file:
            raise InputError(
                f"{record.place}: the id {identifier!r} is repeated from {files[identifier]}. "
                "Keep one of the files, or if they are shards, give each row its own id."
            )
        yield record
