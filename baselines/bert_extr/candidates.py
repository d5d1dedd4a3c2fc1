"""Which sentences and pairs are candidates, which are positive, and which MMR picks.

A candidate is two sentence indices, ascending, or one and a -1.
"""

import numpy as np

from harness.baselines.bert_extr.settings import BertExtrSettings
from harness.data.stop_words import stop_ids
from harness.metrics import rouge
from harness.models.words.layout import tokens_of

_BLANK = 0  # no word's id
_FEWEST_SHARED = 2  # content words that a second sentence must add


def candidates_of(sentences: int, settings: BertExtrSettings) -> np.ndarray:
    """(candidates, 2): the single sentences, then the pairs."""
    read = min(sentences, settings.max_sentences)
    singles = np.stack([np.arange(read), np.full(read, -1)], 1)
    pairs = np.stack(np.triu_indices(min(read, settings.paired_sentences), 1), 1)
    return np.concatenate([singles, pairs])


def matches_of(sentences: list[np.ndarray], highlights: list[np.ndarray]) -> list[list[int]]:
    """For each highlight, the one or two sentences that it was most likely made from, in turn."""
    article = tokens_of([sentences] * len(highlights))
    singles = np.tile(np.arange(len(sentences))[:, None], (len(highlights), 1, 1))

    def recalls(wanted: list[np.ndarray]) -> np.ndarray:
        references = tokens_of([[each] for each in wanted])
        return rouge.score_extracts(article, references, singles)[..., 1].mean(-1)

    whole = recalls(highlights)  # (highlights, sentences)
    firsts = whole.argmax(1).tolist()
    rests = [
        np.where((highlight[:, None] == sentences[first]).any(1), _BLANK, highlight)
        for highlight, first in zip(highlights, firsts, strict=True)
    ]
    matches = []
    for row, first, second, rest in zip(
        whole, firsts, recalls(rests).argmax(1).tolist(), rests, strict=True
    ):
        shared = set(rest.tolist()).intersection(sentences[second].tolist()) - stop_ids()
        if row[first] > 0:
            matches.append([first, second] if len(shared) >= _FEWEST_SHARED else [first])
    return matches


def examples_of(
    candidates: np.ndarray, matches: list[list[int]], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the positive candidates, and as many negatives of the same kinds."""
    rows = {(first, second): row for row, (first, second) in enumerate(candidates.tolist())}
    # A pair that is no candidate counts as its better sentence.
    found = {rows.get((min(each), max(each)), rows[each[0], -1]) for each in matches}
    positives = np.array(sorted(found), np.int64)
    is_pair = candidates[:, 1] >= 0
    free = np.ones(len(candidates), bool)
    free[positives] = False
    negatives = []
    for kind in (False, True):
        others = np.flatnonzero(free & (is_pair == kind))
        # An article that matches no highlight still gives one example.
        wanted = (is_pair[positives] == kind).sum() if found else not kind
        negatives.append(rng.permutation(others)[: int(wanted)])
    return positives, np.concatenate(negatives)


def pick_by_mmr(
    probabilities: np.ndarray,
    candidates: np.ndarray,
    sentences: list[np.ndarray],
    most: int,
    settings: BertExtrSettings,
) -> list[int]:
    """Sentences in the order chosen. Redundancy is ROUGE-L precision against the summary so far."""
    article = tokens_of([sentences])
    picks: list[int] = []
    while len(picks) < most and sum(len(sentences[i]) for i in picks) < settings.summary_words:
        free = np.flatnonzero(~np.isin(candidates, picks).any(1))
        if not len(free):
            break
        summary = tokens_of([[sentences[index] for index in picks]])
        overlap = rouge.score_extracts(article, summary, candidates[None, free])[0, :, 2, 0]
        merits = settings.relevance * probabilities[free] - (1 - settings.relevance) * overlap
        picks += [index for index in candidates[free[merits.argmax()]].tolist() if index >= 0]
    return picks[:most]
