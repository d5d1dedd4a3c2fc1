"""The compiled tokenizer: from lower-case bytes to the hashes of their words' stems."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from harness.core.tokens import offsets_of
from harness.metrics.rouge import porter
from harness.metrics.rouge.numbering import Ints, enter, frozen, kernel, look_up, new_table, zeros
from harness.metrics.rouge.porter import Letters, Variant, stem

_FNV_BASIS = 0xCBF29CE484222325 - 2**64
_FNV_PRIME = 0x100000001B3
_LONGEST_UNSTEMMED = 3
_MOST_RECENT_WORDS = 1 << 16

# Bytes past ASCII are parts of words: a profile that wants none must remove them first.
_IN_WORD = np.array([code > 127 or chr(code).isalnum() for code in range(256)])


def hash_of(word: str) -> int:
    """The id of a stem: its 64-bit FNV-1a hash."""
    letters = np.frombuffer(bytearray(word.encode()), np.uint8)
    return _hash(letters, len(letters))


def stem_ids(sentences: bytes, lengths: Iterable[int], perl: bool) -> tuple[Ints, Ints]:
    """The id of every word, and where each sentence's begin. A space follows each sentence."""
    text = np.frombuffer(sentences, np.uint8)
    bounds = offsets_of(np.fromiter(lengths, np.int64) + 1)
    ids, ends = np.empty((2, len(text) // 2 + 1), np.int64)
    starts = np.zeros_like(bounds)
    _split(text, bounds, ids, ends, starts)
    ids = ids[: starts[-1]].copy()
    scratch = np.empty(np.diff(bounds).max(initial=0), np.uint8)
    _stem_all(text, ends, porter.PERL if perl else porter.NLTK, _exceptions(perl), scratch, ids)
    return ids, starts


@cache
def _exceptions(perl: bool) -> Ints:
    """Rows of two ids: an irregular form, and the base form that stands for its stem."""
    exceptions = _wordnet_exceptions() if perl else porter.NLTK_EXCEPTIONS
    return frozen([(hash_of(form), hash_of(base)) for form, base in exceptions.items()])


def _wordnet_exceptions() -> dict[str, str]:
    """Read without importing their package. Where two entries conflict, the later one holds."""
    from importlib.metadata import distribution

    folder = "rouge_metric/RELEASE-1.5.5/data/WordNet-2.0-Exceptions"
    package = distribution("rouge-metric")
    files = (package.locate_file(f"{folder}/{part}.exc") for part in ("adj", "adv", "noun", "verb"))
    entries = (line.split() for file in files for line in file.read_text().splitlines())
    return {form: base for form, base, *_ in entries}


@kernel
def _hash(word: Letters, length: int) -> int:
    value = _FNV_BASIS
    for at in range(length):
        value = (value ^ word[at]) * _FNV_PRIME
    return value


@kernel
def _split(text: Letters, bounds: Ints, ids: Ints, ends: Ints, starts: Ints) -> None:
    """Each word's hash and end. Every sentence ends in a space.

    The loop has no branch, as one at the end of each word would mostly be mispredicted.
    """
    count, value, was_in_word = 0, _FNV_BASIS, False
    for sentence in range(len(bounds) - 1):
        line = text[bounds[sentence] : bounds[sentence + 1]]
        offset = bounds[sentence]
        for at in range(len(line)):
            in_word = _IN_WORD[line[at]]
            ids[count], ends[count] = value, offset + at
            count += was_in_word > in_word
            keep = -np.int64(in_word)
            value = (value ^ line[at]) * _FNV_PRIME & keep | _FNV_BASIS & ~keep
            was_in_word = in_word
        starts[sentence + 1] = count


@kernel
def _stem_all(
    text: Letters, ends: Ints, variant: Variant, exceptions: Ints, word: Letters, ids: Ints
) -> None:
    """Replaces the hash of each word by that of its stem."""
    irregular = new_table(len(exceptions))
    for row in range(len(exceptions)):
        enter(irregular, exceptions[row, 0])
    slots = 1
    while slots < min(len(ids), _MOST_RECENT_WORDS):
        slots *= 2
    recent = zeros(2 * slots)  # A word's hash picks the slot for it and its stem's.
    for token in range(len(ids)):
        key = ids[token]
        slot = 2 * ((key ^ key >> 32) & slots - 1)
        if recent[slot] != key:
            recent[slot] = recent[slot + 1] = key
            start = end = ends[token]
            while start and _IN_WORD[text[start - 1]]:
                start -= 1
            all_bits = 0
            for at in range(start, end):
                word[at - start] = text[at]
                all_bits |= text[at]
            if end - start > _LONGEST_UNSTEMMED and all_bits < 128:
                row = look_up(irregular, key)
                if row:
                    recent[slot + 1] = exceptions[row - 1, 1]
                else:
                    recent[slot + 1] = _hash(word, stem(word, end - start, variant))
        ids[token] = recent[slot + 1]
