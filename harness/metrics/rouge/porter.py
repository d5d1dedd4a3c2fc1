"""Porter's stemmer (1980) as tables of rules, in the variants of NLTK and of ROUGE-1.5.5."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.metrics.rouge.numbering import Ints, frozen, subroutine

Letters = NDArray[np.uint8]

# What the stem must be for a rule to apply. Its measure is its number of vowel-consonant pairs.
_ANY, _MEASURE_1, _MEASURE_2, _HAS_VOWEL, _ONE_LETTER, _ENDS_IN_CONSONANT, _NOT_SHORT = range(7)

_E, _L, _S, _W, _X, _Y, _Z = b"elswxyz"
_IS_VOWEL = np.isin(np.arange(256), list(b"aeiou"))


class Variant(NamedTuple):
    rules: Ints  # a row each: step, condition, suffix, its mask, letters cut, new ending
    nltk: bool


def _packed(letters: str) -> int:
    """Up to seven letters as one integer, with the last in the lowest byte."""
    return int.from_bytes(letters.encode(), "big")


_TAKE_E = tuple(map(_packed, ("at", "bl", "iz")))


def _variant(nltk: bool, *steps: tuple[int, str]) -> Variant:
    """A rule is `suffix>ending`; letters before a `|` must match too, but belong to the stem."""
    rows = []
    for step, (condition, rules) in enumerate(steps):
        for rule in rules.split():
            suffix, _, ending = rule.partition(">")
            context, _, cut = suffix.rpartition("|")
            mask = 256 ** len(context + cut) - 1
            rows.append(
                (step, condition, _packed(context + cut), mask, len(cut), _packed(ending[::-1]))
            )
    # Of a step's rules, only the longest that matches is tried.
    return Variant(frozen(sorted(rows, key=lambda row: (row[0], -row[3]))), nltk)


_PLURALS = _ANY, "sses>ss ies>i ss>ss s"
_PARTICIPLES = (_MEASURE_1, "eed>ee"), (_HAS_VOWEL, "eed>eed ed ing")
_DOUBLE_SUFFIXES = """
    ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous
    ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive
    biliti>ble
"""
_STEP_3 = _MEASURE_1, "icate>ic ative alize>al iciti>ic ical>ic ful ness"
_LAST_SUFFIXES = "al ance ence er ic able ible ant ement ou ism ate iti ous ive ize"
_TIDYING = (_NOT_SHORT, "e"), (_MEASURE_2, "l|l")

NLTK = _variant(
    True,
    (_ONE_LETTER, "ies>ie"),
    _PLURALS,
    (_ONE_LETTER, "ied>ie"),
    (_ANY, "ied>i"),
    *_PARTICIPLES,
    (_ENDS_IN_CONSONANT, "y>i"),
    (_MEASURE_1, "alli>al"),
    (_MEASURE_1, f"{_DOUBLE_SUFFIXES} fulli>ful l|ogi>og"),
    _STEP_3,
    (_MEASURE_2, f"{_LAST_SUFFIXES} ment ent s|ion t|ion"),
    *_TIDYING,
)
NLTK_EXCEPTIONS = {
    "skies": "sky",
    **{f"{onset}ying": f"{onset}ie" for onset in "dlt"},
    **{word: word for word in ("news", "howe", "proceed", "exceed", "succeed")},
    **{word + plural: word for word in ("inning", "outing", "canning") for plural in ("", "s")},
}
PERL = _variant(
    False,
    _PLURALS,
    *_PARTICIPLES,
    (_HAS_VOWEL, "y>i"),
    (_MEASURE_1, f"{_DOUBLE_SUFFIXES} logi>log"),
    _STEP_3,
    # Porter's fourth step is three here, so a word can lose several of its suffixes.
    (_MEASURE_2, _LAST_SUFFIXES),
    (_MEASURE_2, "ment"),
    (_MEASURE_2, "ent s|ion t|ion"),
    *_TIDYING,
)


@subroutine
def _shape(word: Letters, length: int, nltk: bool) -> tuple[int, bool, bool, bool]:
    """A stem's measure, and whether it has a vowel, ends in a consonant, and is short as "hop"."""
    measure = vowels = 0  # The lowest bits of `vowels` stand for the last letters.
    has_vowel = False
    for at in range(length):
        vowel = _IS_VOWEL[word[at]] | (word[at] == _Y) & (at > 0) & (vowels & 1 == 0)
        vowels = (vowels << 1 | vowel) & 0b111
        measure += vowels & 0b11 == 0b10
        has_vowel |= vowel
    last = word[length - 1]
    closed = nltk if length == 2 else (last != _W) & (last != _X) & (last != _Y)
    return measure, has_vowel, vowels & 1 == 0, (measure == 1) & (vowels == 0b010) & closed


@subroutine
def _tail(word: Letters, length: int) -> int:
    tail = 0
    for at in range(max(length - 7, 0), length):
        tail = tail << 8 | word[at]
    return tail


@subroutine
def stem(word: Letters, length: int, variant: Variant) -> int:
    """Stems `word[:length]`, of lower-case letters and digits, in place. Returns the new length."""
    rules, nltk = variant
    tail, finished_step = _tail(word, length), -1
    for rule in range(len(rules)):
        if tail & rules[rule, 3] != rules[rule, 2] or rules[rule, 0] == finished_step:
            continue
        finished_step, condition, ending = rules[rule, 0], rules[rule, 1], rules[rule, 5]
        rest = length - rules[rule, 4]
        measure, has_vowel, ends_in_consonant, short = _shape(word, rest, nltk)
        met = (
            True,
            measure >= 1,
            measure >= 2,
            has_vowel,
            rest == 1,
            ends_in_consonant & (rest > 1),
            (measure >= 1) & (not short),
        )
        if not met[condition]:
            continue
        length = rest
        if condition == _HAS_VOWEL and ending == 0:  # Mend what -ed or -ing has left.
            tail, last = _tail(word, length), word[length - 1]
            if short or tail & 0xFFFF in _TAKE_E:
                ending = _E
            elif ends_in_consonant and tail >> 8 & 0xFF == last:
                length -= (last != _L) & (last != _S) & (last != _Z) & (nltk | (last != _Y))
        while ending:  # It is packed backwards, so its first letter comes off first.
            word[length] = ending & 0xFF
            length += 1
            ending >>= 8
        tail = _tail(word, length)
    return length
