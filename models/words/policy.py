"""ROUGE rewards, and the policy gradient over sampled extracts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.core.tokens import References, Tokens
from harness.metrics import rouge


@dataclass(frozen=True)
class Reward:
    """A batch's words and references, which stay on the host."""

    words: Tokens
    references: References

    @classmethod
    def of(cls, documents: Documents) -> Self:
        return cls(documents.words, documents.reference_words)

    def __call__(self, extracts: np.ndarray) -> np.ndarray:
        """Mean ROUGE-1/2/L F1 of (documents, k, m) indices, padded with -1, in document order."""
        scores = rouge.score_extracts(self.words, self.references, np.sort(extracts))
        return scores[..., 2].mean(-1, dtype=np.float32)


def draw(weights: Tensor) -> Tensor:
    """An index into the last dimension, in proportion to its weight; -1 where all are 0."""
    races = weights / torch.empty_like(weights).exponential_().clamp_(min=1e-30)
    return races.argmax(-1).masked_fill(weights.sum(-1) == 0, -1)


def marked(picks: Tensor, sentences: int) -> Tensor:
    """(...) -> (..., sentences), True at each pick, and nowhere for -1."""
    return picks[..., None] == torch.arange(sentences, device=picks.device)


def sample_extracts(
    logits: Tensor, samples: int, length: int, exploration: float
) -> tuple[Tensor, Tensor]:
    """(documents, samples, length) picks without replacement, and each sample's log-probability.

    A pick is uniform with probability `exploration`, and otherwise in proportion to the sigmoid.
    """
    affinities = F.logsigmoid(logits)[:, None]  # (documents, 1, sentences)
    left = (logits > -torch.inf)[:, None].expand(-1, samples, -1)
    picks, chances = [], []
    for _ in range(length):
        # A finite filler keeps the gradient finite where a short document has none left.
        exploiting = affinities.masked_fill(~left, -1e30).softmax(-1)
        exploring = 1 / left.sum(-1, keepdim=True).clamp(min=1)
        probabilities = left * ((1 - exploration) * exploiting + exploration * exploring)
        pick = draw(probabilities.detach())
        taken = marked(pick, logits.shape[1])
        picks.append(pick)
        chances.append((probabilities * taken).sum(-1).masked_fill(pick < 0, 1))
        left = left & ~taken
    return torch.stack(picks, -1), torch.stack(chances).log().sum(0)


def policy_loss(
    logits: Tensor, reward: Reward, samples: int, length: int, exploration: float
) -> Tensor:
    """REINFORCE, summed over documents. A document's baseline is its samples' mean reward."""
    picks, log_probabilities = sample_extracts(logits, samples, length, exploration)
    rewards = torch.from_numpy(reward(picks.cpu().numpy())).to(logits.device)
    advantages = rewards - rewards.mean(1, keepdim=True)
    # The factor is 1, with the log-probability's gradient, so the value logged is minus the reward.
    ratios = (log_probabilities - log_probabilities.detach()).exp()
    return -(rewards + advantages * (ratios - 1)).mean(1).sum()
