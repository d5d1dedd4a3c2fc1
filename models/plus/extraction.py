"""The extract with the best expected ROUGE-1 + ROUGE-2 F1, given the chances of n-grams.

F1 is twice the hits over both texts' lengths. At the best extract each word costs hits / lengths,
so a sentence belongs in it if its new hits pay for its words (Dinkelbach's method).

Shapes: d documents of at most s sentences, g n-grams.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.models.plus.ngrams import Ngrams

_ROUNDS = 4  # in which the price of a word settles


def net_gains(
    ngrams: Ngrams,
    chances: Tensor,
    reference_lengths: Tensor,
    padding: Tensor,
    picks: int,
    *,
    priced: bool = True,
    sequential: bool = True,
) -> Tensor:
    """(d, s): a sentence's expected new hits less the cost of its words, when its turn comes.

    `chances` is (g, k): that the reference has an n-gram at least 1, 2, ... k times. The gains
    fall from pick to pick, so their order is that of the picks.
    """
    expected = F.pad(chances.cumsum(1), (1, 0))[ngrams.mentions.owners]
    prices = torch.zeros_like(reference_lengths)
    turns = picks if sequential else 1
    for _ in range(_ROUNDS if priced else 1):
        costs = prices[:, None] * ngrams.lengths
        gains = _pick_greedily(ngrams, expected, costs.masked_fill(padding, torch.inf), turns)
        best, chosen = gains.topk(min(picks, gains.shape[1]))
        worthwhile = best > 0
        worthwhile[:, 0] = True
        hits = torch.where(worthwhile, best + costs.gather(1, chosen), 0).sum(1)
        prices = hits / ((ngrams.lengths.gather(1, chosen) * worthwhile).sum(1) + reference_lengths)
    return gains


def _pick_greedily(ngrams: Ngrams, expected: Tensor, costs: Tensor, picks: int) -> Tensor:
    """`expected` is (mentions, k + 1): the hits from holding 0 to k copies of each one's n-gram."""
    most, owners = expected.shape[1] - 1, ngrams.mentions.owners
    held = torch.zeros_like(ngrams.totals)
    gains, taken = torch.zeros_like(costs), torch.zeros_like(costs, dtype=torch.bool)
    for _ in range(min(picks, costs.shape[1])):
        before = held[owners, None]
        after = before + ngrams.repeats[:, None]
        added = expected.gather(1, after.clamp(max=most)) - expected.gather(1, before)
        fresh = ngrams.sentence_sums(added)[..., 0] - costs
        gains = torch.where(taken, gains, fresh)
        best = gains.masked_fill(taken, -torch.inf).argmax(1, keepdim=True)
        picked = torch.zeros_like(taken).scatter(1, best, True) & ~taken
        held.index_add_(0, owners, ngrams.repeats * picked.flatten()[ngrams.cells]).clamp_(max=most)
        taken |= picked
    return gains
