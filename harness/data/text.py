"""The one reader of text: any field of any file or call, as sentences."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from harness.core.errors import InputError
from harness.data.layout import BLANK_LINE, one_line, passages_of
from harness.data.marks import may_be_marked, split_at_marks, without_codes
from harness.data.sentences import OTHER_ENDS, split_passage

Role = Literal["article", "summary", "reference"]

MOST_CHARACTERS: dict[Role, int] = {"article": 10**6, "summary": 10**6, "reference": 50_000}
MOST_SENTENCES = 5_000
MOST_REFERENCES = 100

# Pieces that hold more sentences than this, on average, are paragraphs. An article's pieces are the
# user's units of extraction, so they get more doubt. Tokenized summaries come from a tool that has
# split them already, and published scores take its word.
_MOST_IN_A_PIECE: dict[Role, float] = {"article": 2.5, "summary": 1.5, "reference": 1.5}
_MOST_IN_A_TOKENIZED_LINE = 3
_POSSIBLE_END = re.compile(rf"[.!?\u2026{OTHER_ENDS}\n](?=[^\w\0]{{0,20}}\w)")
# Without capitals, nothing shows whether a sentence goes on after a quoted question.
_QUOTED_QUESTION = re.compile(r""" (?:``|['"]) [^.?!'"\0]*+[?!](?= [^\w\0]{0,20}[a-z])""")
_DEEPEST = 4
_STRING = r"""(?:'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+")"""
_PRINTED_LIST = re.compile(rf"\[(?:[\s,\[\]]|{_STRING})*+(?<=\])")
_PRINTED_ITEM = re.compile(rf"({_STRING}|\])(\s*,)?")


class Lines(list[str]):
    """Lines that each end a sentence, and may hold several."""


class Sentences(list[str]):
    """Sentences that this reader made, which it does not read a second time."""


class RawText(NamedTuple):
    """A field that has been checked. Splitting it, the slow part, is still to do."""

    place: str  # where it stands, for messages
    pieces: list[str]  # none is blank
    form: str  # in words, for Table 1
    role: Role = "article"

    def sentences(self) -> list[str]:
        """Each is on one line."""
        found = self._split()
        _check_count(len(found), self.place)
        return found

    def _split(self) -> list[str]:
        pieces = self.pieces
        if self.form == "sentences":
            return pieces
        most = 0.0 if self.form in ("running text", "paragraphs") else 1.0
        if most and len(pieces) > 1:
            is_tokenized = any(p.rstrip().endswith(" .") for p in pieces)
            is_a_line = is_tokenized and self.role != "article"
            most = len(pieces) * (
                _MOST_IN_A_TOKENIZED_LINE if is_a_line else _MOST_IN_A_PIECE[self.role]
            )
        if not most or _possible_sentences(pieces) > most:
            passages = (passage for piece in pieces for passage in passages_of(piece))
            found = [sentence for passage in passages for sentence in split_passage(passage)]
            if len(found) > most:
                return found
        return [*map(one_line, pieces)]


def _possible_sentences(pieces: list[str]) -> int:
    """A quick count, which spares most lists the splitter."""
    text = "\0".join(pieces)
    return len(pieces) + len(_POSSIBLE_END.findall(text)) - len(_QUOTED_QUESTION.findall(text))


def read_field(value: Any, place: str, role: Role) -> RawText:
    """Lists and marks give sentences, and so do a summary's lines. All else is split."""
    if isinstance(value, Sentences):
        return RawText(place, list(value), "sentences")
    parsed = _parsed(value, place, role)
    if isinstance(parsed, str):
        pieces, form = [parsed], "running text"
    elif isinstance(parsed, Lines):
        pieces, form = list(parsed), "paragraphs"
    else:
        pieces, form = _flattened(parsed, place, role)
        _check_count(len(pieces), place)
    whole = "\0".join(pieces)
    _check_text(whole, len(whole) - len(pieces) + 1, place, role)
    if "\r" in whole:
        pieces = [piece.replace("\r\n", "\n").replace("\r", "\n") for piece in pieces]
    if may_be_marked(whole):
        count = len(pieces)
        pieces = [part for piece in pieces for part in split_at_marks(without_codes(piece))]
        form = "marked sentences" if form == "running text" and len(pieces) > count else form
    if form == "running text" and role != "article" and not BLANK_LINE.search(pieces[0].strip()):
        pieces = passages_of(pieces[0])
        form = "a sentence a line" if len(pieces) > 1 else "one line"
    return RawText(place, [piece for piece in pieces if piece and not piece.isspace()], form, role)


def read_alternatives(value: Any, place: str) -> list[RawText]:
    """Each item of a list is a reference of its own. Empty ones are left out."""
    parsed = _parsed(value, place, "reference")
    items = parsed if isinstance(parsed, list) else [parsed]
    if len(items) > MOST_REFERENCES:
        raise InputError(
            f"{place}: {len(items):,} references, and the limit is {MOST_REFERENCES}. Remove some."
        )
    return [text for item in items if (text := read_field(item, place, "reference")).pieces]


def holds_lists_of_sentences(value: Any) -> bool:
    """As against a list of sentences, each of which may be a list of tokens."""
    if not isinstance(value, list | tuple) or not any(isinstance(v, list | tuple) for v in value):
        return False
    return not _are_tokens(
        [item for each in value if isinstance(each, list | tuple) for item in each]
    )


def _parsed(value: Any, place: str, role: Role) -> str | list[Any]:
    """Text or a list, with a list that was printed into a string restored."""
    if hasattr(value, "tolist"):  # from NumPy or pandas
        value = value.tolist()
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, list | tuple):
        return value if isinstance(value, list) else list(value)
    if not isinstance(value, str):
        raise _not_text(place, role)
    if len(value) > 4 * MOST_CHARACTERS[role]:  # too long even as a printed list
        _check_text(value, len(value), place, role)
    if not value.lstrip().startswith("[") or not _PRINTED_LIST.fullmatch(printed := value.strip()):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(printed)
    # NumPy prints no commas, and Python would then join the items.
    literal = _PRINTED_ITEM.sub(r"\1,", one_line(printed)).removesuffix(",")
    with suppress(ValueError, SyntaxError, MemoryError), warnings.catch_warnings(action="ignore"):
        return list(ast.literal_eval(literal))
    return value


def _flattened(items: list[Any], place: str, role: Role) -> tuple[list[str], str]:
    if all(isinstance(item, str) for item in items):
        is_tokens = "." in items and len(items) > 3 and not any(" " in item for item in items)
        return ([" ".join(items)], "running text") if is_tokens else (items, "a list of sentences")
    several = holds_lists_of_sentences(items)
    if several and role != "article" and len(items) > 1:
        raise InputError(
            f"{place}: the {role} is several lists of sentences. Make it one, or if they are "
            "alternative references, name the column with --columns references=NAME."
        )

    def sentences(lists: list[Any], depth: int) -> Iterator[str]:
        of_tokens = not holds_lists_of_sentences(lists)
        for item in lists:
            if isinstance(item, str):
                yield item
            elif item is None:
                continue
            elif not isinstance(item, list | tuple) or depth == _DEEPEST:
                raise _not_text(place, role)
            elif of_tokens:
                yield " ".join(item)
            else:
                yield from sentences(list(item), depth + 1)

    return [*sentences(items, 1)], "several documents" if several else "lists of tokens"


def _are_tokens(items: list[Any]) -> bool:
    if not all(isinstance(item, str) for item in items):
        return False
    sentences = sum(" " in item or (len(item) > 1 and item[-1] in OTHER_ENDS) for item in items)
    return 2 * sentences < max(len(items), 1)


def _not_text(place: str, role: Role) -> InputError:
    return InputError(
        f"{place}: the {role} is neither text nor a list of sentences. Fix or remove the row."
    )


def _check_text(text: str, size: int, place: str, role: Role) -> None:
    if size > MOST_CHARACTERS[role]:
        raise InputError(
            f"{place}: the {role} has {size:,} characters, and the limit is "
            f"{MOST_CHARACTERS[role]:,}. Divide or remove it."
        )
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{place}: the {role} holds half of a surrogate pair. Fix or remove the row."
        ) from None


def _check_count(sentences: int, place: str) -> None:
    if sentences > MOST_SENTENCES:
        raise InputError(
            f"{place}: {sentences:,} sentences, and the limit is {MOST_SENTENCES:,}. Divide or "
            "remove the document."
        )
