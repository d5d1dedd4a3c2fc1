"""Files of summaries: predictions made elsewhere, and references for `harness score`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import InputError
from harness.data.columns import Columns, id_in, unclear
from harness.data.records import Record, holds_rows, read_lines, read_records
from harness.data.rows import articles_of, references_in
from harness.data.text import RawText, Sentences, read_field


@dataclass(frozen=True)
class Summaries:
    path: Path
    rows: list[list[RawText]]  # a prediction alone, or a document's references; none is empty
    ids: list[str] | None
    column: str = ""  # none in a text file
    strangers: Sequence[str] = ()  # its columns of text that have no known role

    @classmethod
    def read(cls, path: Path, role: str, columns: Columns) -> "Summaries":
        """`role` is "prediction" or "reference". In a text file, a line is a summary."""
        found = _from_rows(path, role, columns) if holds_rows(path) else _from_lines(path, role)
        if not any(found.rows):
            raise InputError(f"{path} holds no summaries. Check the file.")
        return found

    def by_id(self, ids: Sequence[str], owner: object) -> list[list[RawText]]:
        rows = dict(zip(self.ids or (), self.rows, strict=True))
        if missing := [identifier for identifier in ids if identifier not in rows]:
            raise _missing(self.path, missing, owner)
        return [rows[identifier] for identifier in ids]

    def by_order(self, count: int, owner: object) -> list[list[RawText]]:
        """A text file's last blank lines are dropped, unless they stand for empty summaries."""
        if len(self.rows) < count or len(self) > count:
            raise InputError(
                f"{self.path} has {len(self):,} {'rows' if self.column else 'lines'} and {owner} "
                f"has {count:,}. With no ids they pair by order, so give both the same documents."
            )
        return self.rows[:count]

    def paired_with(self, first: "Summaries") -> list[list[RawText]]:
        """By id where both have ids, and otherwise by order."""
        if self.ids is None or first.ids is None:
            return self.by_order(len(first), first.path)
        first.by_id(self.ids, self.path)
        return self.by_id(first.ids, first.path)

    def check_distinct(
        self, predictions: list[list[str]], references: list[list[list[str]]]
    ) -> None:
        """Predictions that all are references, beside a column of other text, are the gold."""
        same = (mine in theirs for mine, theirs in zip(predictions, references, strict=True))
        if self.strangers and all(same):
            raise unclear("prediction", self.path, [self.column, *self.strangers])

    def __len__(self) -> int:
        count = len(self.rows)
        while not self.column and not self.rows[count - 1]:
            count -= 1
        return count


class Pairs(NamedTuple):
    predictions: list[list[str]]
    references: list[list[list[str]]]  # from all the files
    articles: list[list[str]] | None  # where they were wanted, and the first file has them


def read_pairs(
    predictions: Path, references: Sequence[Path], columns: Columns, with_articles: bool = False
) -> Pairs:
    files = [Summaries.read(path, "reference", columns) for path in references]
    first = files[0]
    by_file = [file.paired_with(first) for file in files]
    wanted = [
        [text.sentences() for texts in row for text in texts] for row in zip(*by_file, strict=True)
    ]
    if [] in wanted:
        name = first.ids[wanted.index([])] if first.ids else str(wanted.index([]) + 1)
        raise InputError(f"{first.path}: the reference {name!r} is empty. Fill or remove it.")
    file = Summaries.read(predictions, "prediction", columns)
    found = [predicted(row) for row in file.paired_with(first)]
    file.check_distinct(found, wanted)
    return Pairs(found, wanted, _articles(first.path, columns) if with_articles else None)


def _articles(path: Path, columns: Columns) -> list[list[str]] | None:
    if not holds_rows(path) or not columns.optional(
        "article", next(read_records(path, columns.names))
    ):
        return None
    return [
        row.article.sentences() for row in articles_of(read_records(path, columns.names), columns)
    ]


def predicted(row: list[RawText]) -> list[str]:
    return row[0].sentences() if row else []


def _from_lines(path: Path, role: str) -> Summaries:
    texts = (
        read_field(
            line, f"{path}, line {number}", "summary" if role == "prediction" else "reference"
        )
        for number, line in enumerate(read_lines(path), 1)
    )
    return Summaries(path, [[text] if text.pieces else [] for text in texts], None)


def _from_rows(path: Path, role: str, columns: Columns) -> Summaries:
    rows, ids, strangers = [], [], list[str]()
    usual, column = Columns(), ""
    for record in read_records(path, columns.names):
        own = _column_of(record, role, columns)
        if column and own != column:
            raise InputError(
                f"{record.place}: the {role} is in {own!r}, and in the rows above in {column!r}. "
                f"Give all rows the same columns, or choose with --columns {role}=NAME."
            )
        if not column and role not in columns.named:
            strangers = [
                n for n, v in record.fields.items() if n not in columns.names and _is_prose(v)
            ]
        column = own
        if role == "reference":
            rows.append(references_in(record, column, columns))
        else:
            value = (
                Sentences(record.fields[column])
                if _is_an_extract(record)
                else record.fields[column]
            )
            text = read_field(value, record.place, "summary")
            rows.append([text] if text.pieces else [])
        # The id that --columns names may be that of the corpus alone.
        has_named_id = columns.named.get("id") in record.fields
        ids.append(id_in(record, (columns if has_named_id else usual).optional("id", record)))
    return Summaries(path, rows, _checked(ids, path), column, strangers)


def _column_of(record: Record, role: str, columns: Columns) -> str:
    return "sentences" if _is_an_extract(record) else columns.find(role, record)


def _is_an_extract(record: Record) -> bool:
    """In what the harness writes, `sentences` is the summary. Elsewhere it is the article."""
    sentences = record.fields.get("sentences")
    return (
        "indices" in record.fields
        and ("rouge1" in record.fields or "scores" in record.fields)
        and isinstance(sentences, list)
        and all(isinstance(sentence, str) for sentence in sentences)
    )


def _is_prose(value: object) -> bool:
    return " " in str(value).strip() if isinstance(value, str | list) else False


def _checked(ids: list[str | None], path: Path) -> list[str] | None:
    given = [identifier for identifier in ids if identifier]
    if not given:
        return None
    if len(given) < len(ids):
        raise InputError(
            f"{path}: row {ids.index(None) + 1} has no id, and others have. Give each row its own."
        )
    if len(set(given)) < len(given):
        repeated = Counter(given).most_common(1)[0][0]
        raise InputError(
            f"{path}: the id {repeated!r} is repeated. Give each row its own; a document's "
            "references go together in a `references` column."
        )
    return given


def _missing(path: Path, ids: list[str], owner: object) -> InputError:
    return InputError(
        f"{path} is missing {len(ids):,} of the ids in {owner} (the first: {ids[0]!r}). Give "
        "both the same documents."
    )
