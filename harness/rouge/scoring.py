"""Scores and oracle labels. The kernels are imported on first use, as numba is slow to load."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.rouge.profiles import check_profile, tokenize
from harness.tokens import Tokens, offsets_of

Fractions = NDArray[np.float64]


def score(candidates: Tokens, references: Tokens, profile: str = "rouge-score") -> Fractions:
    """(documents, 3, 3): ROUGE-1, ROUGE-2 and summary-level L, by precision, recall and F1."""
    firsts = candidates.document_starts
    picks = np.arange(firsts[-1]) - np.repeat(firsts[:-1], candidates.sentence_counts)
    return _score(candidates, references, picks, firsts, 1, profile)[:, 0]


def score_texts(
    candidates: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    profile: str = "rouge-score",
) -> Fractions:
    """`score` for summaries that are lists of sentences."""
    return score(tokenize(candidates, profile), tokenize(references, profile), profile)


def score_extracts(
    documents: Tokens, references: Tokens, extracts: ArrayLike, profile: str = "rouge-score"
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


def greedy_oracle(documents: Tokens, references: Tokens, count: int = 3) -> NDArray[np.int64]:
    """(documents, count) sentence indices in the order chosen, padded with -1.

    Each pick most raises ROUGE-1 + ROUGE-2 F1 of the extract in document order, ties going to the
    earlier sentence, until none raises it.
    """
    from harness.rouge.kernels import choose_greedily
    from harness.rouge.numbering import arrays_of

    _check_paired(documents, references)
    chosen = np.full((len(documents), count), -1, np.int64)
    choose_greedily(arrays_of(documents), arrays_of(references), chosen)
    return chosen


def _score(
    documents: Tokens,
    references: Tokens,
    picks: ArrayLike,
    bounds: ArrayLike,
    each: int,
    profile: str,
) -> Fractions:
    from harness.rouge.kernels import count_hits
    from harness.rouge.numbering import arrays_of, frozen

    check_profile(profile)
    _check_paired(documents, references)
    rows = np.zeros((len(documents) * each, 4), np.int64)
    count_hits(
        arrays_of(documents), arrays_of(references), frozen(picks), frozen(bounds), each, rows
    )
    counts = rows.reshape(len(documents), each, 4)
    hits, fewer = counts[..., :3], np.array([0, 1, 0])  # A text has one bigram fewer than words.
    # The script works out F1 from its rounded precision and recall.
    rounded = _five_decimals if profile == "perl" else np.asarray
    precision = rounded(hits / np.maximum(counts[..., 3:] - fewer, 1))
    recall = rounded(hits / np.maximum(references.document_lengths[:, None, None] - fewer, 1))
    f1 = rounded(2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny))
    return np.stack([precision, recall, f1], axis=-1)


def _five_decimals(fractions: Fractions) -> Fractions:
    # Python rounds as printf does; numpy scales first, and so differs next to a tie.
    rounded = fractions.round(5)
    close = np.abs(fractions * 1e5 % 1 - 0.5) < 1e-6
    rounded[close] = [round(value, 5) for value in fractions[close].tolist()]
    return rounded


def _check_paired(documents: Tokens, references: Tokens) -> None:
    if len(documents) != len(references):
        raise ValueError(f"There are {len(documents)} documents but {len(references)} references.")
