"""Text outside ASCII: its words, and a check that an ASCII profile is not about to drop them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from harness.errors import InputError

_SAMPLED_DOCUMENTS = 1_000
# A lost letter breaks its word, so one letter in 50 damages about one word in 10.
_MOST_LOST_LETTERS = 0.02
# A few names are a large share of a short text, but no sign of another language.
_LETTERS_OF_A_FEW_NAMES = 50
_MOST_LOST_DOCUMENTS = 0.01

_ASCII = bytes(range(128))
_NOT_LETTERS = bytes(code for code in range(256) if not bytes([code]).isalpha())


@cache
def _word_pattern() -> Any:
    import regex

    # Line breaking tells the scripts with no spaces: ideographs and kana (ID, CJ, NS), and Thai,
    # Lao, Khmer, Myanmar and their kin (SA).
    unspaced = r"[\p{lb=ID}\p{lb=CJ}\p{lb=NS}\p{lb=SA}]"
    letter = r"[\p{L}\p{N}]"
    spaced = f"[{letter}--{unspaced}]"
    return regex.compile(rf"{spaced}[{spaced}\p{{M}}]*|{letter}\p{{M}}*", regex.VERSION1)


def words_of_any_script(text: str) -> list[str]:
    """Case-folded runs of letters, marks and digits; single characters in unspaced scripts."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\N{SOFT HYPHEN}", "")
    return _word_pattern().findall(unicodedata.normalize("NFKC", folded))


def check_script(documents: Sequence[Sequence[str]] | pa.Array, profile: str) -> None:
    """Refuse text that `profile` would drop or break much of, judging by an even sample."""
    if profile == "unicode":
        return
    rows = np.linspace(0, len(documents) - 1, min(len(documents), _SAMPLED_DOCUMENTS), dtype=int)
    lost: Counter[str] = Counter()
    letters = lost_documents = 0
    for row in rows.tolist():
        document = documents[row]
        text = " ".join(document.as_py() if isinstance(document, pa.Scalar) else document)
        utf8 = unicodedata.normalize("NFC", text).encode(errors="ignore")
        kept = len(utf8.translate(None, _NOT_LETTERS))
        dropped = list(filter(str.isalpha, utf8.translate(None, _ASCII).decode()))
        lost.update(dropped)
        letters += kept + len(dropped)
        lost_documents += len(dropped) > kept
    if lost.total() > _MOST_LOST_LETTERS * letters + _LETTERS_OF_A_FEW_NAMES:
        extent = f"{lost.total() / letters:.0%} of the letters are"
    elif lost_documents > _MOST_LOST_DOCUMENTS * len(rows):
        extent = f"{lost_documents / len(rows):.0%} of the texts are mostly"
    else:
        return
    scripts: Counter[str] = Counter()
    for letter, count in lost.items():
        scripts[_script(letter)] += count
    raise InputError(
        f"{extent} outside ASCII ({scripts.most_common(1)[0][0]} script), and the {profile!r} "
        "ROUGE profile drops such letters. Use the 'unicode' profile: --rouge unicode."
    )


def _script(letter: str) -> str:
    first_word = unicodedata.name(letter, "unnamed").split()[0].title()
    return {"Cjk": "Han", "Latin": "accented Latin"}.get(first_word, first_word)
