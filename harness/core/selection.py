"""From sentence scores to a summary's sentence indices."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from harness.core.documents import Documents
from harness.core.settings import SystemSettings
from harness.core.system import Scores

_SPARE_PICKS = 4  # under blocking, a greedy system ranks this many times the sentences wanted


def picks_needed(rule: SystemSettings) -> int:
    return rule.count * (_SPARE_PICKS if rule.blocking else 1)


def select(scores: Scores, words: Sequence[np.ndarray], rule: SystemSettings) -> list[int]:
    """The best sentences, the earlier on a tie. Only blocking reads `words`."""
    chosen: list[int] = []
    seen: set[tuple[int, ...]] = set()
    count, least = rule.count, rule.least_score
    for index in (-scores).argsort(kind="stable").tolist():
        if len(chosen) == count or scores[index] == -np.inf:
            break
        if chosen and least is not None and scores[index] < least:
            break
        if rule.blocking:
            tokens = words[index].tolist()
            trigrams = set(zip(tokens, tokens[1:], tokens[2:], strict=False))
            if trigrams & seen:
                continue
            seen |= trigrams
        chosen.append(index)
    return sorted(chosen) if rule.order == "document" else chosen


def select_all(
    scores: Sequence[Scores], documents: Documents, rule: SystemSettings
) -> list[list[int]]:
    words: Iterable[list[np.ndarray]]
    words = documents.words if rule.blocking else repeat([], len(documents))
    return [select(*document, rule) for document in zip(scores, words, strict=True)]
