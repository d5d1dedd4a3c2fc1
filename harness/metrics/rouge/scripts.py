"""Text outside ASCII: its words, and whether an ASCII profile would damage them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from typing import Any

import pyarrow as pa

from harness.core.errors import InputError
from harness.core.progress import ignore

# English has a foreign name now and then, but hardly another word with such a letter. In German,
# the least accented of the large languages, about one in 25 has.
_MOST_COMMON_WORDS, _A_FEW_COMMON_WORDS = 0.01, 1
_MOST_WORDS, _A_FEW_WORDS = 0.05, 20
_MOST_LOST_TEXTS = 0.01
_LOST_LETTER = re.compile(r"[^\W\d\x00-\xbf]|[\u0300-\u036f]")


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


@dataclass
class Damage:
    """What dropping the letters outside ASCII does to some texts, counted over all of them."""

    texts: int = 0
    words: int = 0
    damaged: int = 0  # words
    common: int = 0  # damaged words that are not names
    lost_texts: int = 0  # in which most words are damaged
    letter: str = ""  # one that is dropped

    def add(self, pieces: Sequence[str]) -> None:
        text = " ".join(pieces)
        words = text.count(" ") + 1
        self.texts += 1
        self.words += words
        if text.isascii():
            return
        foreign = filterfalse(str.isascii, text.split())
        damaged = [found for word in foreign if (found := _LOST_LETTER.search(word))]
        self.damaged += len(damaged)
        self.common += sum(not found.string.istitle() for found in damaged)
        is_lost = 2 * len(damaged) > words
        self.lost_texts += is_lost
        if damaged and (is_lost or not self.letter):
            self.letter = damaged[0][0]

    @property
    def is_serious(self) -> bool:
        return (
            self.common > max(_MOST_COMMON_WORDS * self.words, _A_FEW_COMMON_WORDS)
            or self.damaged > max(_MOST_WORDS * self.words, _A_FEW_WORDS)
            or self.lost_texts > _MOST_LOST_TEXTS * self.texts
        )

    def __str__(self) -> str:
        name, accented = unicodedata.name(self.letter, "unnamed").split()[0], "accented Latin"
        script = {"CJK": "Han", "LATIN": accented, "COMBINING": accented}.get(name, name.title())
        share = self.damaged / self.words
        return f"{share:.0%} of the words have letters outside ASCII ({script} script)"

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]]) -> "Damage":
        damage = cls()
        for text in texts:
            damage.add(text)
        return damage


def choose_profile(
    asked: str | None, damages: Iterable[Damage], say: Callable[[str], None] = ignore
) -> str:
    """By default one that keeps the words, given a count for each kind of text in a corpus."""
    serious = next((damage for damage in damages if damage.is_serious), None)
    if serious and asked is None:
        say(f"{serious}, so ROUGE takes the 'unicode' profile.")
    elif serious and asked != "unicode":
        say(f"Warning: {serious}, which the {asked!r} profile drops.")
    return asked or ("unicode" if serious else "rouge-score")


def check_script(documents: Sequence[Sequence[str]] | pa.Array, profile: str) -> None:
    """Refuse text that `profile` would drop or break much of."""
    damage = Damage.of(
        documents.to_pylist() if isinstance(documents, pa.Array | pa.ChunkedArray) else documents
    )
    if profile != "unicode" and damage.is_serious:
        raise InputError(
            f"{damage}, which the {profile!r} ROUGE profile drops. Use the 'unicode' profile: "
            "--rouge unicode."
        )
