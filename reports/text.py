"""Other people's text, made fit to show."""

import re

# Control codes, lone surrogates, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BREAKS = re.compile("[\t\n\r\u2028\u2029]+")


def printable(text: str) -> str:
    """The text on one line, with each control code spelled out."""
    return _UNPRINTABLE.sub(lambda code: ascii(code[0])[1:-1], _BREAKS.sub(" ", text))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
