"""Which line breaks end a sentence, and which only wrap it."""

import re
from itertools import pairwise

from harness.data.sentences import CLOSERS, OTHER_ENDS
from harness.data.stop_words import STOP_WORDS

BLANK_LINE = re.compile(r"\n[^\S\n]*\n")

_LIST_ITEM = re.compile(
    r"([-*+#]{1,3}|[\u2022\u00b7\u25aa\u25e6\u2013\u2014]|\(?(\d{1,2}|[a-z])[.)]) "
)
_TURN = re.compile(r"[^\s:,]{1,30}( [^\s:,]{1,30}){0,2} ?[:\uff1a](?!\d|//)")
_FINAL_MARKS = (*f".!?\u2026:{OTHER_ENDS}",)
_ENDINGS = (*_FINAL_MARKS, *CLOSERS)
_INNER_END = re.compile(rf"[.!?][{re.escape(CLOSERS)}]* \w|[{OTHER_ENDS}]\w")
_DANGLING = ("the", "a", "an", "and", "or", "of")  # no headline or highlight ends in one
_BEFORE_A_NAME = ("Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "Sen.", "Rep.", "Gov.", "Gen.", "Lt.")
_FULL = 0.75  # of the longest line; proportional type leaves a ragged edge
_WIDEST_WRAP = 135
_OTHER_SPACES = [*(chr(code) for code in range(0x3001) if chr(code).isspace() and code != 32), "  "]
_SHORT = 300  # characters, past which looking for those is quicker than splitting


def one_line(text: str) -> str:
    """With each run of white space as one space."""
    if len(text) > _SHORT and not any(map(text.__contains__, _OTHER_SPACES)):
        return text.strip()
    return " ".join(text.split())


def passages_of(text: str) -> list[str]:
    """Its paragraphs, headlines, list items and turns, each on one line."""
    if "\n" not in text:
        return [line] if (line := one_line(text)) else []
    return [passage for block in BLANK_LINE.split(text) for passage in _unwrapped(block)]


def _unwrapped(block: str) -> list[str]:
    lines = [line for line in map(one_line, block.split("\n")) if line]
    if all(map(_is_closed, lines[:-1])):
        return lines
    breaks, width = list(pairwise(lines)), max(map(len, lines))
    is_cased = not next(filter(str.isalpha, lines[0]), "").islower() and not block.islower()
    full = [len(line) + len(_first_word(after)) >= _FULL * width for line, after in breaks]
    open_ = [not line.endswith(_ENDINGS) for line in lines[:-1]]
    cut = [is_full and is_open for is_full, is_open in zip(full, open_, strict=True)]

    # A dash or a number can also come to open a line by chance, after one that was cut.
    items = [_LIST_ITEM.match(line) is not None for line in lines]
    is_list = any(item and not chance for item, chance in zip(items, [False, *cut], strict=True))
    turns = [_TURN.match(line) is not None for line in lines]
    is_dialogue = 2 * sum(turns) > max(len(lines), 2)
    anew = [(i and is_list) or (t and is_dialogue) for i, t in zip(items, turns, strict=True)][1:]

    runs_on = [
        not opens and _runs_on(*pair, is_cased) for pair, opens in zip(breaks, anew, strict=True)
    ]
    ends_midway = _INNER_END.search(block) and lines[-1].endswith(_ENDINGS)
    looks_wrapped = ends_midway and width <= _WIDEST_WRAP and 2 * sum(cut) > len(cut)
    if not any(runs_on) and (is_cased or not looks_wrapped):
        return lines
    passages = [[lines[0]]]
    for line, *facts in zip(lines[1:], runs_on, anew, full, open_, strict=True):
        continues, opens, is_full, is_open = facts
        # In wrapped prose, the splitter decides whether a stop that closes a line ends a sentence.
        if continues or (not opens and (is_full or not is_open)):
            passages[-1].append(line)
        else:
            passages.append([line])
    return [" ".join(passage) for passage in passages]


def _runs_on(line: str, after: str, is_cased: bool) -> bool:
    """Whether the words on either side of a line break show that a sentence crosses it."""
    if line.endswith(_FINAL_MARKS):
        return not _is_closed(line)
    last, word = line.rpartition(" ")[2], _first_word(after)
    if is_cased and word.islower():
        return True
    opens_a_sentence = is_cased and word != "I" and word.lower() in STOP_WORDS
    return not opens_a_sentence and (last in _DANGLING or (is_cased and last.endswith(",")))


def _is_closed(line: str) -> bool:
    return line.endswith(_FINAL_MARKS) and line.rpartition(" ")[2] not in _BEFORE_A_NAME


def _first_word(line: str) -> str:
    return line.partition(" ")[0]
