"""The one sentence splitter: nupunkt's Punkt, under a mended model."""

import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import version

from harness.data.abbreviations import ABBREVIATIONS, BEFORE_A_NUMBER, OPENERS
from harness.data.stop_words import STOP_WORDS

_MODEL = 1  # raise it when a change here or in `layout` moves a boundary

# Full stops, question marks and exclamation marks that end a sentence wherever they stand:
# Chinese and Japanese, Indic, Arabic, Armenian, Ethiopic, Myanmar, Khmer, Tibetan and Mongolian.
OTHER_ENDS = (
    "\u3002\uff01\uff1f\uff61\u0964\u0965\u061f\u06d4\u0589\u1362\u1367\u104b\u17d4\u0f0d\u1803"
)
CLOSERS = "\"')]}\u201d\u2019\u00bb\u300d\u300f\uff09\u300b"

# Punkt knows neither those nor the marks with which German closes a quotation.
_OTHER_END = re.compile(rf"[{OTHER_ENDS}][{OTHER_ENDS}{re.escape(CLOSERS)}]*")
_QUOTED_ENDS = {mark: re.compile(rf"{mark}(?<=[.!?].)(?= [^a-z])") for mark in "\u00ab\u201c\u2039"}
# "in two beams.Repairs will", but no address, file name or "Node.Js".
_LOST_SPACE = re.compile(r"\.(?=[A-Z][a-z]*[,.]? )")
_ENDS_IN_A_WORD = re.compile(r"(?:^| )[\"(]?(?:[A-Z]?[a-z-]{2,}|\d+)\Z")
_LONGEST_WORD = 30
# Punkt's time is quadratic in a run of characters with no space, so such a run is cut.
_LONGEST_RUN = 1_000
_PART = re.compile(rf".{{1,{_LONGEST_RUN}}}")
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_LONGEST_RUN},}}")
_OPENING = 200  # characters, which show whether a text has capitals
_PLAIN_WORDS = re.compile(r"[A-Za-z]+ ?\.(?: [A-Za-z]+)?")
_DOTTED = re.compile(r"([^\W\d]{1,2}\.)+[^\W\d]{1,2}|[^\W\d]")  # "u.s", "ph.d", or an initial


def splitter_name() -> str:
    return f"nupunkt {version('nupunkt')}, model {_MODEL}"


def split_passage(passage: str) -> list[str]:
    """The sentences of running text whose white space is single spaces."""
    passage = _LOST_SPACE.sub(_spaced, passage)
    if any(mark in passage for mark in OTHER_ENDS):
        passage = _OTHER_END.sub("\\g<0>\n", passage)
    for mark, end in _QUOTED_ENDS.items():
        if mark in passage:
            passage = end.sub("\\g<0>\n", passage)
    if len(passage) > 10 * _LONGEST_RUN:
        passage = _LONG_RUN.sub(lambda run: "\n".join(_PART.findall(run[0])), passage)
    return [sentence for part in passage.split("\n") for sentence in _split(part.strip())]


def _spaced(stop: re.Match[str]) -> str:
    at = stop.start()
    return ". " if _ENDS_IN_A_WORD.search(stop.string, max(0, at - _LONGEST_WORD), at) else "."


def _split(passage: str) -> list[str]:
    tokenize, doubtful = _punkt()
    found = tokenize(passage)
    if passage[:_OPENING].islower():
        return found
    sentences = found[:1]
    for sentence in found[1:]:
        # In cased text, a small letter shows that a doubtful word was an abbreviation after all.
        if sentence[0].islower() and _last_word(sentences[-1]) in doubtful:
            sentences[-1] += f" {sentence}"
        else:
            sentences.append(sentence)
    return sentences


def _last_word(sentence: str) -> str:
    return sentence[max(sentence.rfind(" "), sentence.rfind("-")) + 1 : -1].lower()


class _Abbreviations(set[str]):
    def __contains__(self, word: object) -> bool:
        return super().__contains__(word) or _DOTTED.fullmatch(str(word)) is not None


@cache
def _punkt() -> tuple[Callable[[str], list[str]], frozenset[str]]:
    """The shipped model, learned from legal text, takes "car" and "month" for abbreviations.

    Its list is replaced, and comes back as the doubtful words.
    """
    import nupunkt  # slow to load, and not needed to reopen a prepared corpus

    class Language(nupunkt.PunktLanguageVars):
        def word_tokenize(self, text: str) -> list[str]:
            """Most stops stand between plain words, which need no general pattern."""
            return text.split() if _PLAIN_WORDS.fullmatch(text) else super().word_tokenize(text)

    model = nupunkt.load_default_model().parameters
    doubtful = frozenset(model.abbrev_types)
    model.abbrev_types = _Abbreviations(ABBREVIATIONS)
    model.collocations = {(word, "##number##") for word in BEFORE_A_NUMBER}
    model.sent_starters = {word for word in STOP_WORDS | OPENERS if len(word) > 1} | {"a", "i"}
    model.abbrev_break_rates = {"etc": model.abbrev_break_rates["etc"]}
    return nupunkt.PunktSentenceTokenizer(model, lang_vars=Language()).tokenize, doubtful
