"""How each ROUGE profile turns text into token ids."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from harness.core.errors import unknown
from harness.core.tokens import References, Tokens, offsets_of
from harness.metrics.rouge.scripts import words_of_any_script

PROFILES = ("rouge-score", "perl", "unicode")
_LOWER_IN_ASCII = "\u0130\u212a"  # the dotted I and the kelvin sign


def _folded(sentences: list[str], profile: str) -> tuple[bytes, Iterable[int]]:
    """The sentences as lower-case bytes, each with a space after it, and their lengths."""
    if profile == "unicode":
        kept = (s.lower() if s.isascii() else " ".join(words_of_any_script(s)) for s in sentences)
        parts = [each.encode() for each in kept]
        return b" ".join([*parts, b""]), map(len, parts)
    text = " ".join([*sentences, ""])
    if profile == "rouge-score" and any(letter in text for letter in _LOWER_IN_ASCII):
        sentences = [each.lower() for each in sentences]
        text = " ".join([*sentences, ""])
    return text.encode("ascii", "replace").lower(), map(len, sentences)


def check_profile(profile: str) -> None:
    if profile not in PROFILES:
        raise unknown("ROUGE profile", profile, PROFILES)


def tokenize(documents: Sequence[Sequence[str]] | pa.Array, profile: str = "rouge-score") -> Tokens:
    """Documents of sentences as stemmed tokens. A word has the same id in every process."""
    from harness.metrics.rouge.words import stem_ids  # numba is slow to load.

    check_profile(profile)
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        documents = documents.to_pylist()
    if any(isinstance(document, str) for document in documents):
        raise TypeError("Each document must be a list of sentences, not a string.")
    text, lengths = _folded([*chain.from_iterable(documents)], profile)
    ids, starts = stem_ids(text, lengths, perl=profile == "perl")
    return Tokens(ids, starts, offsets_of([len(document) for document in documents]))


def tokenize_references(
    documents: Sequence[Sequence[str] | Sequence[Sequence[str]]], profile: str = "rouge-score"
) -> References:
    """For each document, one reference as a list of sentences, or a list of such."""
    groups: list[Any] = [
        [each] if not len(each) or isinstance(each[0], str) else each for each in documents
    ]
    tokens = tokenize(list(chain.from_iterable(groups)), profile)
    return References(tokens, offsets_of([len(group) for group in groups]))
