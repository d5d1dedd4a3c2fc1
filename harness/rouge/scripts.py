"""Text outside ASCII: its words, and a check that an ASCII profile is not about to drop them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from harness.errors import InputError

_SAMPLED_DOCUMENTS = 500
_SAMPLED_CHARACTERS = 2_000
# A lost letter breaks its word, so one letter in 50 damages about one word in 10.
_MOST_LOST_SHARE = 0.02
# A name or two is a large share of a short text, but no sign of another language.
_FEW_LETTERS = 20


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
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _word_pattern().findall(unicodedata.normalize("NFKC", folded))


def check_script(documents: Sequence[Sequence[str]] | pa.Array, profile: str) -> None:
    """Refuse text that `profile` would mostly drop or break, judging by an even sample."""
    if profile == "unicode":
        return
    rows = np.linspace(0, len(documents) - 1, min(len(documents), _SAMPLED_DOCUMENTS), dtype=int)
    sample = (documents[row] for row in rows.tolist())
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        sample = (document.as_py() for document in sample)  # type: ignore[attr-defined]
    text = " ".join(" ".join(document)[:_SAMPLED_CHARACTERS] for document in sample)
    if text.isascii():
        return
    composed = unicodedata.normalize("NFC", text)
    counts = np.bincount(np.frombuffer(composed.encode("utf-32-le", "replace"), "<u4"))
    kept = 0
    lost: Counter[str] = Counter()
    for code in np.flatnonzero(counts).tolist():
        if not chr(code).isalpha():
            continue
        if code < 128:
            kept += counts[code]
        else:
            lost[_script(chr(code))] += counts[code]
    share = lost.total() / max(kept + lost.total(), 1)
    if share > (_MOST_LOST_SHARE if lost.total() > _FEW_LETTERS else 0.5):
        raise InputError(
            f"{share:.0%} of this text's letters are outside ASCII (mostly "
            f"{lost.most_common(1)[0][0]} script), and the {profile!r} ROUGE profile drops them. "
            "Use the 'unicode' profile: --rouge unicode."
        )


def _script(letter: str) -> str:
    first_word = unicodedata.name(letter, "unnamed").split()[0].title()
    return {"Cjk": "Han", "Latin": "accented Latin"}.get(first_word, first_word)
