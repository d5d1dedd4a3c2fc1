"""The documents that the HTML page carries: a seeded sample, bounded in number and size."""

import numpy as np

from harness.reports.measured import Subset
from harness.reports.model import Browser, Document, Extract
from harness.reports.text import clip
from harness.store.folder import SentenceScores

MOST_DOCUMENTS = 200
MOST_CHARACTERS = 2_000_000
MOST_SENTENCES = 200
LONGEST_SENTENCE = 1000  # characters


def browser(corpus: Subset) -> Browser | None:
    if not corpus.finished:
        return None
    total = corpus.documents.num_rows
    names = [name for name in corpus.in_order() if name in corpus.finished]
    documents: dict[int, Document] = {}
    characters = 0
    sample = np.random.default_rng(0).permutation(total)[:MOST_DOCUMENTS].tolist()
    entries = (corpus.finished[name] for name in names)
    scores = {each.name: each.folder.sentence_scores(each.first, sample) for each in entries}
    for row in sample:
        document = documents[row] = _document(corpus, scores, row)
        texts = [document.sentences, document.reference, *(e.sentences for e in document.extracts)]
        characters += sum(len(sentence) for text in texts for sentence in text)
        if characters > MOST_CHARACTERS:
            break
    note = f"All {total:,} test documents."
    if len(documents) < total:
        note = (
            f"A seeded sample of {len(documents):,} of the {total:,} test documents, to keep the "
            "page small. The run folder holds every prediction."
        )
    if any(len(entry.done) > 1 for entry in corpus.finished.values()):
        note += " Summaries are those of each system's first seed."
    best = corpus.best() or names[0]
    others = [name for name in (corpus.lead, *names) if name in names and name != best]
    return Browser([documents[row] for row in sorted(documents)], note, (best, [*others, best][0]))


def _document(corpus: Subset, scores: dict[str, dict[int, SentenceScores]], row: int) -> Document:
    (stored,) = corpus.documents.slice(row, 1).to_pylist()
    sentences = _bounded(stored["sentences"])
    extracts = []
    for name, by_row in scores.items():
        entry = corpus.finished[name]
        table = entry.predictions[0]
        indices = table["indices"][row].as_py() or []
        # Text is repeated only where it cannot be looked up in the article as shown.
        text = _bounded(table["sentences"][row].as_py())
        if text == [sentences[index] for index in indices if index < len(sentences)]:
            text = []
        rouge = entry.scores[0, row, :3].round(2).tolist()
        extracts.append(Extract(name, indices, text, rouge, _shades(by_row[row])))
    left_out = len(stored["sentences"]) - len(sentences)
    lines = [line for reference in stored["references"] for line in ("or:", *reference)]
    identifier, reference = clip(stored["id"], 100), _bounded(lines[1:])
    return Document(identifier, stored["source"], sentences, left_out, reference, extracts)


def _shades(scores: SentenceScores) -> list[int]:
    """An unscored sentence has none."""
    given = [score for score in scores or () if score is not None]
    low, high = min(given, default=0), max(given, default=0)
    shown = (scores or [])[:MOST_SENTENCES]
    return [0 if x is None else round(99 - 89 * (high - x) / (high - low or 1)) for x in shown]


def _bounded(sentences: list[str]) -> list[str]:
    return [clip(sentence, LONGEST_SENTENCE) for sentence in sentences[:MOST_SENTENCES]]
