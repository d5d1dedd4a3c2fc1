"""Which of a record's columns plays each role."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from harness.core.errors import InputError, unknown
from harness.data.records import Record

_Ranks = tuple[tuple[str, ...], ...]

ALTERNATIVES = "references"  # the column, and the role, whose items are references of their own
_PREDICTIONS = (
    *("prediction", "predictions", "pred", "predicted_summary", "generated_summary", "generated"),
    *("generated_text", "summary_text", "system_summary", "model_summary", "model_output"),
    *("output", "candidate", "hypothesis", "hyp", "decoded"),
)
_REFERENCES = (
    *(ALTERNATIVES, "reference", "highlights", "ref", "reference_summary", "gold", "gold_summary"),
    *("ground_truth", "target", "tgt"),
)
_SUMMARIES = ("summary", "abstract", "abstract_text")


def _in_order(*names: str) -> _Ranks:
    return tuple((name,) for name in names)


# The first rank with a match decides. Two matches in one rank leave the choice unclear.
_USUAL: dict[str, _Ranks] = {
    "id": _in_order("id", "article_id", "doc_id", "document_id"),
    "article": _in_order(
        *("article", "document", "text", "article_text", "src", "sentences"),
        *("body", "content", "report", "story", "documents", "dialogue"),
    ),
    "reference": (_REFERENCES, _SUMMARIES),
    "prediction": (_PREDICTIONS, _SUMMARIES[:1], _REFERENCES + _SUMMARIES[1:]),
    "source": _in_order("source", "publisher"),
}
_ROLES = [*_USUAL, ALTERNATIVES]


class Columns:
    """Finds the column for each role: the one that the user named, else a usual one."""

    def __init__(self, named: Mapping[str, str] | None = None) -> None:
        for role in named or {}:
            if role not in _ROLES:
                raise unknown("column role", role, _ROLES)
        self.named = {role: name.strip().lower() for role, name in (named or {}).items()}
        if {"reference", ALTERNATIVES} <= self.named.keys():
            raise InputError("--columns names both `reference` and `references`. Drop one.")
        self._own = {
            "reference" if role == ALTERNATIVES else role: name for role, name in self.named.items()
        }
        usual = (name for ranks in _USUAL.values() for rank in ranks for name in rank)
        self.names = list(dict.fromkeys([*self._own.values(), *usual]))
        self._matches = lru_cache(64)(self._best_rank)

    def find(self, role: str, record: Record) -> str:
        name = self.optional(role, record)
        if name is None:
            raise self._missing(role, record)
        return name

    def optional(self, role: str, record: Record) -> str | None:
        """None where the record has no such column, unless the user named one."""
        matches = self._matches(role, tuple(record.fields))
        if not matches and role in self._own:
            raise self._missing(role, record)
        if any(record.fields[name] != record.fields[matches[0]] for name in matches[1:]):
            raise unclear(role, record.place, matches)
        return next(iter(matches), None)

    def holds_alternatives(self, column: str) -> bool:
        return column == self.named.get(ALTERNATIVES, ALTERNATIVES)

    def _best_rank(self, role: str, columns: tuple[str, ...]) -> list[str]:
        if role in self._own:
            return [name for name in columns if name == self._own[role]]
        free = [name for name in columns if name not in self._own.values()]
        found = ([name for name in rank if name in free] for rank in _USUAL[role])
        return next(filter(None, found), [])

    def _missing(self, role: str, record: Record) -> InputError:
        usual = [name for rank in _USUAL[role] for name in rank]
        wanted = repr(self._own[role]) if role in self._own else f"such as {usual[0]!r}"
        return InputError(
            f"{record.place}: no {role} column ({wanted}) among "
            f"{', '.join(map(repr, record.fields))}. Name yours with --columns {role}=NAME."
        )


def unclear(role: str, place: object, candidates: Collection[str]) -> InputError:
    return InputError(
        f"{place}: the {role} could be in {' or '.join(map(repr, candidates))}. Choose with "
        f"--columns {role}=NAME."
    )


def id_in(record: Record, column: str | None) -> str | None:
    value = record.fields[column] if column else None
    text = "" if value is None or value != value else str(value).strip()
    # A spreadsheet or pandas may have turned whole numbers into floats.
    return (text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text) or None
