"""The head that predicts a reference's words, bigrams and length.

Shapes: d documents of at most s sentences, g n-grams, m mentions, u units.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.models.fast_cpu import Linear
from harness.models.plus.ngrams import FEATURES, Ngrams

MOST_REPEATS = 4  # of an n-gram in a reference
_WORD_WIDTH = 16
_PRIOR_LOGIT = -3.0  # a reference has about one in twenty of an article's n-grams
_USUAL_LENGTH = 50  # of a reference, in words


class NgramHead(nn.Module):
    def __init__(self, width: int, units: int, buckets: int, reads_tokens: bool) -> None:
        super().__init__()
        self.words = nn.Embedding(buckets, _WORD_WIDTH, _weight=torch.zeros(buckets, _WORD_WIDTH))
        self.describe = _perceptron(2 * _WORD_WIDTH + FEATURES, units, units)
        self.to_sentence = Linear(units + 1, width)
        self.from_sentence = Linear(width, units)
        self.from_place = Linear(1, units, bias=False)
        self.presence = _perceptron(2 * units, units, MOST_REPEATS)
        self.length = _perceptron(width, units, 1)
        self.from_tokens = Linear(width, 2 * units) if reads_tokens else None

    def read(
        self, ngrams: Ngrams, tokens: Tensor | None = None, ends: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """What is known of each mention, (m, u), and so of each sentence, (d, s, width).

        `ends` is (m, 2): the rows of `tokens` that begin a mention's first and last word.
        """
        words = self.words(ngrams.words % self.words.num_embeddings).flatten(1)
        described = self.describe(torch.cat([words, ngrams.features], 1)).float()
        mentions = ngrams.mentions.spread(described)
        if self.from_tokens and ends is not None:
            halves = self.from_tokens(tokens).float().view(-1, mentions.shape[1])
            rows = 2 * ends + torch.arange(2, device=ends.device)
            mentions = mentions + F.embedding_bag(rows, halves, mode="sum")
        sums, lengths = ngrams.sentence_sums(mentions), ngrams.lengths[..., None]
        means = torch.cat([sums / (2 * lengths + 1), lengths.log1p() - 3], 2)
        return mentions, self.to_sentence(means)

    def forward(self, ngrams: Ngrams, mentions: Tensor, states: Tensor) -> Tensor:
        """(g, k) logits that a reference with 0, 1, ... copies of an n-gram has another."""
        context = F.embedding(ngrams.cells, self.from_sentence(states).flatten(0, 1))
        mentions = (mentions + context + self.from_place(ngrams.places[:, None].log1p())).relu()
        pooled = torch.cat([ngrams.mentions.reduce(mentions, mode) for mode in ("max", "mean")], 1)
        return self.presence(pooled).float() + _PRIOR_LOGIT

    def log_lengths(self, states: Tensor, padding: Tensor) -> Tensor:
        """(d,), of the references."""
        means = states.masked_fill(padding[..., None], 0).sum(1) / (~padding).sum(1, keepdim=True)
        return self.length(means).float()[:, 0] + math.log(_USUAL_LENGTH)


def _perceptron(inputs: int, units: int, outputs: int) -> nn.Module:
    return nn.Sequential(Linear(inputs, units), nn.ReLU(), Linear(units, outputs))
