"""Scores and oracle labels. The kernels are imported on first use, as numba is slow to load."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.core.tokens import References, Tokens, offsets_of
from harness.metrics.rouge.profiles import check_profile, tokenize, tokenize_references

Fractions = NDArray[np.float64]


def score(
    candidates: Tokens, references: Tokens | References, profile: str = "rouge-score"
) -> Fractions:
    """(documents, 3, 3): ROUGE-1, ROUGE-2 and summary-level L, by precision, recall and F1."""
    firsts = candidates.document_starts
    picks = np.arange(firsts[-1]) - np.repeat(firsts[:-1], candidates.sentence_counts)
    return _score(candidates, references, picks, firsts, 1, profile)[:, 0]


def score_texts(
    candidates: Sequence[Sequence[str]],
    references: Sequence[Sequence[str] | Sequence[Sequence[str]]],
    profile: str = "rouge-score",
) -> Fractions:
    """`score` for summaries that are lists of sentences."""
    return score(tokenize(candidates, profile), tokenize_references(references, profile), profile)


def score_extracts(
    documents: Tokens,
    references: Tokens | References,
    extracts: ArrayLike,
    profile: str = "rouge-score",
) -> Fractions:
    """(documents, k, 3, 3) for (documents, k, m) sentence indices, in order and padded with -1."""
    extracts = np.asarray(extracts)
    if extracts.ndim != 3 or len(extracts) != len(documents):
        raise ValueError(f"Extracts need the shape ({len(documents)}, k, m), not {extracts.shape}.")
    if ((extracts < -1) | (extracts >= documents.sentence_counts[:, None, None])).any():
        raise IndexError("An extract names a sentence that its document does not have.")
    real = extracts >= 0
    bounds = offsets_of(real.sum(axis=2).ravel())
    return _score(documents, references, extracts[real], bounds, extracts.shape[1], profile)


def greedy_oracle(
    documents: Tokens, references: Tokens | References, count: int = 3
) -> NDArray[np.int64]:
    """(documents, count) sentence indices in the order chosen, padded with -1.

    Each pick most raises ROUGE-1 + ROUGE-2 F1 of the extract in document order, ties going to the
    earlier sentence, until none raises it.
    """
    from harness.metrics.rouge.kernels import choose_greedily
    from harness.metrics.rouge.numbering import arrays_of, frozen

    references = _paired(documents, references)
    chosen = np.full((len(documents), count), -1, np.int64)
    firsts = frozen(references.starts)
    choose_greedily(arrays_of(documents), arrays_of(references.tokens), firsts, chosen)
    return chosen


def closest_references(documents: Tokens, references: References, count: int) -> Tokens:
    """For a method that learns from one reference: each document's that its oracle matches best."""
    if len(references.tokens) == len(references):
        return references.tokens
    owners = np.repeat(np.arange(len(references)), references.counts)
    picks = np.sort(greedy_oracle(documents, references, count))[owners, None]
    repeated = Tokens.from_arrow(documents.to_arrow().take(owners))
    merits = score_extracts(repeated, references.tokens, picks)[:, 0, :2, 2].sum(-1)
    best = _first_best(merits, references)
    return Tokens.from_arrow(references.tokens.to_arrow().take(best))


def _score(
    documents: Tokens,
    references: Tokens | References,
    picks: ArrayLike,
    bounds: ArrayLike,
    each: int,
    profile: str,
) -> Fractions:
    from harness.metrics.rouge.kernels import count_hits
    from harness.metrics.rouge.numbering import arrays_of, frozen

    check_profile(profile)
    references = _paired(documents, references)
    owners = frozen(np.repeat(np.arange(len(references)), references.counts))
    rows = np.zeros((len(owners) * each, 4), np.int64)
    corpora = arrays_of(documents), arrays_of(references.tokens)
    count_hits(*corpora, owners, frozen(picks), frozen(bounds), each, rows)
    counts = rows.reshape(len(owners), each, 4)
    hits, fewer = counts[..., :3], np.array([0, 1, 0])  # A text has one bigram fewer than words.
    # The script works out F1 from its rounded precision and recall.
    rounded = _five_decimals if profile == "perl" else np.asarray
    precision = rounded(hits / np.maximum(counts[..., 3:] - fewer, 1))
    exact_recall = hits / np.maximum(references.tokens.document_lengths[:, None, None] - fewer, 1)
    recall = rounded(exact_recall)
    f1 = rounded(2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny))
    scores = np.stack([precision, recall, f1], axis=-1)
    if len(owners) == len(references):
        return scores
    # The script's best reference (-f B) has the highest recall, and rouge-score's the highest F1.
    compared = np.where([False, False, True], exact_recall, recall) if profile == "perl" else f1
    best = _first_best(compared, references)
    return np.take_along_axis(scores, best[..., None], 0)


def _first_best(merits: Fractions, references: References) -> NDArray[np.int64]:
    """(references, ...) -> (documents, ...): the row of each document's highest merit."""
    firsts = references.starts[:-1]
    highest = np.repeat(np.maximum.reduceat(merits, firsts), references.counts, axis=0)
    rows = np.arange(len(merits)).reshape(-1, *[1] * (merits.ndim - 1))
    return np.minimum.reduceat(np.where(merits == highest, rows, len(merits)), firsts)


def _five_decimals(fractions: Fractions) -> Fractions:
    # Python rounds as printf does; numpy scales first, and so differs next to a tie.
    rounded = fractions.round(5)
    close = np.abs(fractions * 1e5 % 1 - 0.5) < 1e-6
    rounded[close] = [round(value, 5) for value in fractions[close].tolist()]
    return rounded


def _paired(documents: Tokens, references: Tokens | References) -> References:
    if len(documents) != len(references):
        raise ValueError(f"There are {len(documents)} documents but {len(references)} references.")
    paired = References.of(references)
    if not paired.counts.all():
        raise ValueError("A document has no reference.")
    return paired
