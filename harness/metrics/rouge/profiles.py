"""How each ROUGE profile turns text into token ids."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from harness.core.errors import unknown
from harness.core.tokens import References, Tokens, offsets_of
from harness.metrics.rouge.scripts import words_of_any_script


def _perl_bytes(sentence: str) -> bytes:
    return sentence.encode("ascii", "replace").lower()


def _rouge_score_bytes(sentence: str) -> bytes:
    # Two letters outside ASCII, the dotted I and the kelvin sign, have a lower case inside it.
    return sentence.lower().encode("ascii", "replace")


def _unicode_bytes(sentence: str) -> bytes:
    kept = sentence.lower() if sentence.isascii() else " ".join(words_of_any_script(sentence))
    return kept.encode()


_FOLDINGS = {"rouge-score": _rouge_score_bytes, "perl": _perl_bytes, "unicode": _unicode_bytes}
PROFILES = tuple(_FOLDINGS)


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
    sentences = list(map(_FOLDINGS[profile], chain.from_iterable(documents)))
    ids, starts = stem_ids(sentences, perl=profile == "perl")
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
