"""Porter's stemmer (1980), in the variants of NLTK, which `rouge-score` uses, and ROUGE-1.5.5.

Both take a word of four or more lower-case ASCII letters and digits: ROUGE stems no shorter one.
"""

import string

_KINDS = str.maketrans(
    dict.fromkeys(string.ascii_lowercase + string.digits, "c")
    | dict.fromkeys("aeiou", "v")
    | {"y": "y"}
)


class _Step:
    """Replaces the longest of its suffixes, if what precedes it has at least a given measure."""

    def __init__(self, measure: int, rules: str) -> None:
        self.measure = measure
        self.endings = dict(rule.partition(">")[::2] for rule in rules.split())
        self.suffixes = tuple(sorted(self.endings, key=len, reverse=True))

    def apply(self, word: str) -> str:
        if not word.endswith(self.suffixes):
            return word
        suffix = next(filter(word.endswith, self.suffixes))
        stem = word.removesuffix(suffix)
        return stem + self.endings[suffix] if _measure(stem) >= self.measure else word


_DOUBLE_SUFFIXES = """
    ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous
    ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive
    biliti>ble
"""
_LAST_SUFFIXES = "al ance ence er ic able ible ant ement ou ism ate iti ous ive ize"

_NLTK_STEP_2 = _Step(1, f"{_DOUBLE_SUFFIXES} fulli>ful")
_PERL_STEP_2 = _Step(1, f"{_DOUBLE_SUFFIXES} logi>log")
_STEP_3 = _Step(1, "icate>ic ative alize>al iciti>ic ical>ic ful ness")
_NLTK_STEP_4 = _Step(2, f"{_LAST_SUFFIXES} ment ent")
# The script tries these in turn, so that a word can lose several suffixes.
_PERL_STEP_4 = _Step(2, _LAST_SUFFIXES), _Step(2, "ment")
_PERL_ENT = _Step(2, "ent")

_NLTK_IRREGULAR = {
    "skies": "sky",
    **{f"{onset}ying": f"{onset}ie" for onset in "dlt"},
    **{word: word for word in ("news", "howe", "proceed", "exceed", "succeed")},
    **{word + plural: word for word in ("inning", "outing", "canning") for plural in ("", "s")},
}


def nltk_stem(word: str) -> str:
    if word in _NLTK_IRREGULAR:
        return _NLTK_IRREGULAR[word]
    if len(word) == 4 and word.endswith(("ies", "ied")):
        return word[:-1]
    word = _drop_plural(word)
    if word.endswith("ied"):
        word = word[:-1] if len(word) == 4 else word[:-2]
    elif word.endswith(("ed", "ing")):
        word = _drop_participle(word, nltk=True)
    if word.endswith("y") and len(word) > 2 and _shape(word)[-2] == "c":
        word = word[:-1] + "i"
    if word.endswith("alli"):
        word = _NLTK_STEP_2.apply(word)
    if word.endswith("logi") and _measure(word[:-3]):
        word = word[:-1]
    word = _STEP_3.apply(_NLTK_STEP_2.apply(word))
    word = _drop_ion(word) if word.endswith("ion") else _NLTK_STEP_4.apply(word)
    return _tidy(word, nltk=True)


def perl_stem(word: str) -> str:
    word = _drop_plural(word)
    if word.endswith(("ed", "ing")):
        word = _drop_participle(word, nltk=False)
    if word.endswith("y") and "v" in _shape(word[:-1]):
        word = word[:-1] + "i"
    for step in (_PERL_STEP_2, _STEP_3, *_PERL_STEP_4):
        word = step.apply(word)
    word = _drop_ion(word) if word.endswith("ion") else _PERL_ENT.apply(word)
    return _tidy(word, nltk=False)


def _shape(word: str) -> str:
    """A `c` for each consonant and a `v` for each vowel. A y is a vowel after a consonant."""
    shape = word.translate(_KINDS)
    if "y" not in shape:
        return shape
    kinds = ["v"]
    for kind in shape:
        kinds.append(kind if kind != "y" else "v" if kinds[-1] == "c" else "c")
    return "".join(kinds[1:])


def _measure(stem: str) -> int:
    return _shape(stem).count("vc")


def _is_short(stem: str, nltk: bool) -> bool:
    """One syllable with a short vowel, as in "hop"."""
    shape = _shape(stem)
    if shape == "vc":
        return nltk
    return shape.count("vc") == 1 and shape.endswith("cvc") and stem[-1] not in "wxy"


def _drop_plural(word: str) -> str:
    if word[-1] != "s" or word[-2] == "s":
        return word
    return word[:-2] if word.endswith(("sses", "ies")) else word[:-1]


def _drop_participle(word: str, nltk: bool) -> str:
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    stem = word[:-2] if word.endswith("ed") else word[:-3]
    shape = _shape(stem)
    if "v" not in shape:
        return word
    if stem.endswith(("at", "bl", "iz")):
        return stem + "e"
    if stem[-2:-1] == stem[-1] and shape[-1] == "c":
        return stem if stem[-1] in ("lsz" if nltk else "lszy") else stem[:-1]
    return stem + "e" if _is_short(stem, nltk) else stem


def _drop_ion(word: str) -> str:
    return word[:-3] if word.endswith(("sion", "tion")) and _measure(word[:-3]) > 1 else word


def _tidy(word: str, nltk: bool) -> str:
    if word.endswith("e") and _measure(word[:-1]) and not _is_short(word[:-1], nltk):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word
