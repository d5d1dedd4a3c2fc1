"""Figure 4: summaries beside their references, with the same content in the same colour."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

import numpy as np

from harness.rouge import tokenize
from reports import published
from reports.measured import Measured
from reports.model import Block, Example, Paragraph, Passage, Section, Span
from reports.text import clip

_QUANTILES = {"a typical document": 0.5, "a good document": 0.9}
_MOST_SENTENCES = 12
_LONGEST_SENTENCE = 800  # characters
_WORD = re.compile(r"[^\W_]+")
# A shared run needs a word this long, if it is alone and if it is not, to count as content.
_CONTENT_ALONE, _CONTENT_IN_A_RUN = 6, 4


def examples(measured: Measured) -> Section:
    corpus = measured.main
    name = published.PROPOSED if published.PROPOSED in corpus.finished else corpus.best()
    title = "Figure 4. Example summaries"
    if name is None:
        return Section(title, [Paragraph("No system has finished, so there are no examples.")])
    entry = corpus.finished[name]
    blocks: list[Block] = [
        Paragraph(
            f"The documents at the median and the 90th percentile of {name}'s ROUGE-1. "
            "Words shared with a reference sentence take its colour and number."
        )
    ]
    order = np.argsort(entry.scores[0, :, 0], kind="stable")
    rows = {int(order[round(q * (len(order) - 1))]): kind for kind, q in _QUANTILES.items()}
    for row, kind in rows.items():
        summary, reference = match_content(
            _bounded(entry.predictions[0]["sentences"][row].as_py()),
            _bounded(corpus.documents["reference"][row].as_py()),
        )
        scores = " / ".join(f"{score:.2f}" for score in entry.scores[0, row])
        passages = [Passage("Reference", reference), Passage(f"{name} (ROUGE {scores})", summary)]
        identifier = clip(corpus.documents["id"][row].as_py(), 40)
        blocks.append(Example(f"{kind.capitalize()}: {identifier}", passages))
    return Section(measured.title(title, [entry]), blocks)


def match_content(
    summary: Sequence[str], reference: Sequence[str]
) -> tuple[list[list[Span]], list[list[Span]]]:
    """Both texts as spans. A run of stems that they share gets its reference sentence's number.

    Longer runs go first, and a word is matched once, as in ROUGE.
    """
    ours, theirs = [_Sentence(text) for text in summary], [_Sentence(text) for text in reference]
    runs = [
        (size, sentence, start, number, target, target_start)
        for sentence in ours
        for number, target in enumerate(theirs)
        for start, target_start, size in _shared_runs(sentence.stems, target.stems)
    ]
    for size, sentence, start, number, target, target_start in sorted(runs, key=lambda r: -r[0]):
        free = [
            offset
            for offset in range(size)
            if sentence.matches[start + offset] is target.matches[target_start + offset] is None
        ]
        longest = max((len(sentence.words[start + offset][0]) for offset in free), default=0)
        if longest >= (_CONTENT_ALONE if len(free) == 1 else _CONTENT_IN_A_RUN):
            for offset in free:
                sentence.matches[start + offset] = target.matches[target_start + offset] = number
    return [sentence.spans() for sentence in ours], [sentence.spans() for sentence in theirs]


def _shared_runs(first: list[bytes], second: list[bytes]) -> Iterator[tuple[int, int, int]]:
    """Where each maximal shared run starts in both, and its length."""
    for i, stem in enumerate(first):
        for j, other in enumerate(second):
            if stem == other and not (i and j and first[i - 1] == second[j - 1]):
                yield i, j, sum(takewhile(bool, map(bytes.__eq__, first[i:], second[j:])))


class _Sentence:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = list(_WORD.finditer(text))
        tokens = tokenize([[word[0] for word in self.words]], "unicode")
        self.stems = [ids.tobytes() for ids in tokens[0]]
        self.matches: list[int | None] = [None] * len(self.words)

    def spans(self) -> list[Span]:
        spans, position = [], 0
        for match, run in groupby(zip(self.matches, self.words, strict=True), lambda pair: pair[0]):
            if match is not None:
                words = [word for _, word in run]
                start, end = words[0].start(), words[-1].end()
                spans += [Span(self.text[position:start]), Span(self.text[start:end], match)]
                position = end
        return [span for span in [*spans, Span(self.text[position:])] if span.text]


def _bounded(sentences: list[str]) -> list[str]:
    shown = [clip(sentence, _LONGEST_SENTENCE) for sentence in sentences[:_MOST_SENTENCES]]
    return shown + ["…"] * (len(sentences) > _MOST_SENTENCES)
