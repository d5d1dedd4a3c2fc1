"""Figure 4: summaries beside their references, with the same content in the same colour."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

import numpy as np

from harness.data.cnn_dailymail import published
from harness.metrics.rouge import score_texts, tokenize
from harness.reports.measured import Measured, Seeds, Subset
from harness.reports.model import Block, Example, Paragraph, Passage, Section, Span
from harness.reports.text import clip

_QUANTILES = {"A typical document": 0.5, "A good document": 0.9}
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
    blocks += [example(kind, corpus, [entry], row) for row, kind in rows.items()]
    return Section(measured.title(title, [entry]), blocks)


def example(title: str, corpus: Subset, entries: Sequence[Seeds], row: int) -> Example:
    """One document's reference above the first seed's summary from each system."""
    references = corpus.documents["references"][row].as_py()
    closest = _closest(references, entries[0].predictions[0]["sentences"][row].as_py())
    reference = [_Sentence(text) for text in _bounded(closest)]
    passages = []
    for entry in entries:
        summary = [_Sentence(s) for s in _bounded(entry.predictions[0]["sentences"][row].as_py())]
        _match(summary, reference)
        scores = " / ".join(f"{score:.2f}" for score in entry.scores[0, row, :3])
        passages.append(Passage(f"{entry.name} (ROUGE {scores})", [s.spans() for s in summary]))
    label = f"Reference (the closest of {len(references)})" if references[1:] else "Reference"
    passages.insert(0, Passage(label, [sentence.spans() for sentence in reference]))
    return Example(f"{title}: {clip(corpus.documents['id'][row].as_py(), 40)}", passages)


def _closest(references: list[list[str]], summary: list[str]) -> list[str]:
    if len(references) == 1:
        return references[0]
    scores = score_texts([summary] * len(references), references, "unicode")
    return references[scores[:, 0, 2].argmax()]


def _match(summary: Sequence["_Sentence"], reference: Sequence["_Sentence"]) -> None:
    """Gives each run of stems that the two share the number of its reference sentence.

    Longer runs go first, and a summary matches a reference word once, as in ROUGE.
    """
    runs = [
        (sentence, number, run)
        for sentence in summary
        for number, target in enumerate(reference)
        for run in _shared_runs(sentence.stems, target.stems)
    ]
    used: set[tuple[int, int]] = set()
    for sentence, number, run in sorted(runs, key=lambda item: -len(item[2])):
        free = [(i, j) for i, j in run if sentence.matches[i] is None and (number, j) not in used]
        longest = max((len(sentence.words[i][0]) for i, _ in free), default=0)
        if longest >= (_CONTENT_ALONE if len(free) == 1 else _CONTENT_IN_A_RUN):
            for i, j in free:
                sentence.matches[i] = reference[number].matches[j] = number
                used.add((number, j))


def _shared_runs(first: list[bytes], second: list[bytes]) -> Iterator[list[tuple[int, int]]]:
    """Each maximal shared run, as the places of its words in both."""
    for i, stem in enumerate(first):
        for j, other in enumerate(second):
            if stem == other and not (i and j and first[i - 1] == second[j - 1]):
                size = sum(takewhile(bool, map(bytes.__eq__, first[i:], second[j:])))
                yield [(i + offset, j + offset) for offset in range(size)]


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
