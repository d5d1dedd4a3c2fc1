"""What the field's tools leave in text: marks between sentences, and codes for brackets."""

import re

from harness.data.sentences import CLOSERS, OTHER_ENDS

# PreSumm's, PEGASUS's, the pointer-generator's, arXiv's and BART's, ProphetNet's, BertSum's, T5's.
_TAG = r"</?[qnts]>|\[(?:x_sep|cls|sep)\]|<pad>"
_TAGS = re.compile(rf"(?:{_TAG})(?:\s*(?:{_TAG}))*", re.IGNORECASE)
_MULTI_NEWS = {"story_separator_special_tag": "\n\n", "|||||": "\n\n", "NEWLINE_CHAR": "\n"}
_BRACKET = re.compile(r"-([lrLR][rscRSC])[bB]-")
_BRACKETS = {"lr": "(", "rr": ")", "ls": "[", "rs": "]", "lc": "{", "rc": "}"}
_BRACKETED = re.compile(
    r"-l[rsc]b-(?! (and|or|for)\b).{1,300}?-r[rsc]b-", re.IGNORECASE | re.DOTALL
)

_END = rf"[.!?\u2026{OTHER_ENDS}]"
_AFTER_AN_END = re.compile(rf"{_END}[{re.escape(CLOSERS)}`\s]*\Z")
_AFTER_A_NAMING = re.compile(r"\b(the|an?|tags?|tokens?) \Z", re.IGNORECASE)
_NEXT_WORD = re.compile(r"\s+(\w+)")
_QUOTED = ("``", '""', "''", "()", "\u201c\u201d", "\u2018\u2019")
_CONTEXT = 12  # characters


def may_be_marked(text: str) -> bool:
    """A quick test, which spares most texts the rest."""
    return "<" in text or "[" in text or "_" in text or "|" in text or bool(_BRACKET.search(text))


def without_codes(text: str) -> str:
    """With Multi-News's separators as line breaks, and the Penn Treebank's brackets as brackets."""
    for separator, line_break in _MULTI_NEWS.items():
        if separator in text:
            first, *others = text.split(separator)
            parts = [first]
            for part in others:
                is_mention = _AFTER_A_NAMING.search(parts[-1][-_CONTEXT:])
                parts += [separator if is_mention else line_break, part]
            text = "".join(parts)
    if _BRACKET.search(text) and (text.islower() or " ." in text or _BRACKETED.search(text)):
        return _BRACKET.sub(lambda code: _BRACKETS[code[1].lower()], text)
    return text


def split_at_marks(text: str) -> list[str]:
    """The pieces between marks. A tag that the prose only mentions is no mark."""
    runs = list(_TAGS.finditer(text))
    if not runs:
        return [text]
    words = _TAGS.sub(" ", text)
    is_cased = not words.islower()
    verdicts = [_is_mark(run, is_cased) for run in runs]
    # Prose has its stops, where highlights may have marks alone.
    by_default = any(verdicts) or not re.search(_END, words)
    pieces, start = [], 0
    for run, verdict in zip(runs, verdicts, strict=True):
        if by_default if verdict is None else verdict:
            pieces.append(text[start : run.start()])
            start = run.end()
    return [*pieces, text[start:]]


def _is_mark(run: re.Match[str], is_cased: bool) -> bool | None:
    """None where the words around it do not tell."""
    before = run.string[max(0, run.start() - _CONTEXT) : run.start()]
    after = run.string[run.end() : run.end() + 3 * _CONTEXT]
    word = _NEXT_WORD.match(after)
    at_an_end = not before.strip() or _AFTER_AN_END.search(before) is not None
    if before[-1:] + after[:1] in _QUOTED and not at_an_end:
        return False
    if _AFTER_A_NAMING.search(before) or after.startswith((",", ";")):
        return False
    if is_cased and word and word[1].islower():
        return None if at_an_end and before.strip() else False
    is_glued = bool(before[-1:].strip() and after[:1].strip()) and not run[0].startswith("</q")
    return True if at_an_end or is_glued or not after.strip() else None
