"""PageRank over a graph of one document's sentences, for LexRank and TextRank."""

from itertools import pairwise

import numpy as np
from pydantic import Field

from harness.baselines.bags import Bags
from harness.core.settings import SystemSettings
from harness.core.system import Scores
from harness.metrics.rouge.numbering import kernel, subroutine, zeros

_CONVERGED = 1e-10
_DECIMALS = 11  # Ranks that are equal but for rounding must tie, so that the earlier sentence wins.
WEIGHTED = -1.0  # in place of a threshold


class WalkSettings(SystemSettings):
    jump: float = Field(0.15, ge=0.01, le=1)
    """The probability that the walk jumps to any sentence."""


def centrality(
    bags: Bags,
    weights: Scores,
    jump: float,
    threshold: float = WEIGHTED,
    sizes: Scores | None = None,
) -> list[Scores]:
    """A link is the product of two sentences' `weights`, or 1 if that is above the threshold.

    With `sizes` it is divided by the sum of theirs, and no sentence is linked to itself.
    """
    ranks: Scores = np.zeros(len(bags.lengths))
    _rank_sentences(bags, weights, threshold, np.zeros(0) if sizes is None else sizes, jump, ranks)
    ranks = ranks.round(_DECIMALS)
    return [ranks[first:last] for first, last in pairwise(bags.document_starts.tolist())]


@kernel
def _rank_sentences(
    bags: Bags, weights: Scores, threshold: float, sizes: Scores, jump: float, ranks: Scores
) -> None:
    row = np.zeros(len(bags.ids))  # one sentence's weights, by term
    for document in range(len(bags.document_starts) - 1):
        first, last = bags.document_starts[document], bags.document_starts[document + 1]
        size = last - first
        links = np.empty((size, size), np.float32)
        for one in range(first, last):
            for entry in range(bags.starts[one], bags.starts[one + 1]):
                row[bags.terms[entry]] = weights[entry]
            for other in range(first, one + 1):
                link = 0.0
                for entry in range(bags.starts[other], bags.starts[other + 1]):
                    link += row[bags.terms[entry]] * weights[entry]
                if threshold != WEIGHTED:
                    link = 1.0 if link > threshold else 0.0
                elif len(sizes):
                    both = sizes[one] + sizes[other]
                    link = link / both if both and other != one else 0.0
                links[one - first, other - first] = links[other - first, one - first] = link
            for entry in range(bags.starts[one], bags.starts[one + 1]):
                row[bags.terms[entry]] = 0.0
        _walk(links, jump, ranks[first:last])


@subroutine
def _walk(links: Scores, jump: float, ranks: Scores) -> None:
    """Power iteration. From a sentence with no links, the walk always jumps."""
    size = len(ranks)
    degrees, inflow = np.zeros(size), np.zeros(size)
    # A long document's rows are mostly 0, so each row's links move to its front.
    targets, counts = np.empty((size, size), np.int32), zeros(size)
    for one in range(size):
        ranks[one] = 1 / size
        for other in range(size):
            link = links[one, other]
            if link:
                targets[one, counts[one]], links[one, counts[one]] = other, link
                counts[one] += 1
                degrees[one] += link
    change = 1.0
    while change > _CONVERGED:
        jumping = 1.0
        for one in range(size):
            if degrees[one]:
                walking = (1 - jump) * ranks[one]
                jumping -= walking
                share = walking / degrees[one]
                for at in range(counts[one]):
                    inflow[targets[one, at]] += share * links[one, at]
        change = 0.0
        for one in range(size):
            rank = inflow[one] + jumping / size
            change += abs(rank - ranks[one])
            ranks[one], inflow[one] = rank, 0.0
