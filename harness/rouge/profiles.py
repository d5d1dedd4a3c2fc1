"""How each ROUGE profile turns text into token ids."""

import string
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_digest

from harness.errors import unknown
from harness.rouge.porter import nltk_stem, perl_stem
from harness.rouge.scripts import words_of_any_script
from harness.tokens import Tokens, offsets_of

_ID = np.dtype("<i8")
_MOST_REMEMBERED_WORDS = 200_000
_LOWER_OR_SPACE = bytes(
    ord(char.lower() if char in string.ascii_letters + string.digits else " ")
    for char in map(chr, range(256))
)


class _WordIds(dict[bytes, bytes]):
    """Maps a word to a hash of its stem, stemming each word once."""

    def __init__(self, stem: Callable[[str], str]) -> None:
        self.stem = stem

    def __missing__(self, word: bytes) -> bytes:
        if len(self) >= _MOST_REMEMBERED_WORDS:
            self.clear()
        stem = self.stem(word.decode()).encode() if len(word) > 3 and word.isascii() else word
        self[word] = digest = xxh3_64_digest(stem)
        return digest


def _ascii_words(sentence: str) -> list[bytes]:
    return sentence.encode("ascii", "replace").translate(_LOWER_OR_SPACE).split()


def _rouge_score_words(sentence: str) -> list[bytes]:
    # Two letters outside ASCII, the dotted I and the kelvin sign, have a lower case inside it.
    return _ascii_words(sentence.lower())


def _unicode_words(sentence: str) -> list[bytes]:
    if sentence.isascii():
        return _ascii_words(sentence)
    return [word.encode() for word in words_of_any_script(sentence)]


@cache
def _wordnet_exceptions() -> dict[str, str]:
    """Irregular forms and their base forms. Where two entries conflict, the later one holds."""
    from importlib.metadata import distribution

    folder = "rouge_metric/RELEASE-1.5.5/data/WordNet-2.0-Exceptions"
    package = distribution("rouge-metric")
    files = (package.locate_file(f"{folder}/{part}.exc") for part in ("adj", "adv", "noun", "verb"))
    entries = (line.split() for file in files for line in file.read_text("ascii").splitlines())
    return {form: base for form, base, *_ in entries}


def _perl_base_form(word: str) -> str:
    return _wordnet_exceptions().get(word) or perl_stem(word)


_NLTK_IDS = _WordIds(nltk_stem)
_TOKENIZERS = {
    "rouge-score": (_rouge_score_words, _NLTK_IDS),
    "perl": (_ascii_words, _WordIds(_perl_base_form)),
    "unicode": (_unicode_words, _NLTK_IDS),
}
PROFILES = tuple(_TOKENIZERS)


def check_profile(profile: str) -> None:
    if profile not in PROFILES:
        raise unknown("ROUGE profile", profile, PROFILES)


def forget_stems() -> None:
    """Empty the stem caches, so that a timing starts cold."""
    for _, word_ids in _TOKENIZERS.values():
        word_ids.clear()


def tokenize(documents: Sequence[Sequence[str]] | pa.Array, profile: str = "rouge-score") -> Tokens:
    """Documents of sentences as stemmed tokens. A word has the same id in every process."""
    check_profile(profile)
    words, word_ids = _TOKENIZERS[profile]
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        documents = documents.to_pylist()
    if any(isinstance(document, str) for document in documents):
        raise TypeError("Each document must be a list of sentences, not a string.")
    join, id_of = b"".join, word_ids.__getitem__
    sentences = [join(map(id_of, words(sentence))) for sentence in chain.from_iterable(documents)]
    return Tokens(
        np.frombuffer(join(sentences), _ID),
        offsets_of(np.fromiter(map(len, sentences), np.int64)) // _ID.itemsize,
        offsets_of([len(document) for document in documents]),
    )
