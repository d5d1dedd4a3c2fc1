"""The colours of matched content and of plotted series."""

from typing import NamedTuple


class Highlight(NamedTuple):
    background: str  # hexadecimal, light enough for black text
    square: str  # the same colour for Markdown, which has none of its own


HIGHLIGHTS = (
    Highlight("BBD9F7", "🟦"),
    Highlight("FFD3A3", "🟧"),
    Highlight("BDE8C0", "🟩"),
    Highlight("DFC8F5", "🟪"),
    Highlight("FBF0A0", "🟨"),
    Highlight("F9C0C0", "🟥"),
)

# Distinct under the common kinds of colour blindness.
SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def highlight(match: int) -> Highlight:
    return HIGHLIGHTS[match % len(HIGHLIGHTS)]


def superscript(match: int) -> str:
    """A match's number, for readers who get no colour."""
    return str(match + 1).translate(_SUPERSCRIPTS)
