"""Long-Trans-Extr's encoders, under a head that predicts the reference's words and bigrams.

Shapes: d documents of at most s sentences, g n-grams, m mentions, u units.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.core.settings import LONGEST, SummaryLength
from harness.metrics.rouge import closest_references
from harness.models.fast_cpu import Linear
from harness.models.framing import Framed
from harness.models.long_trans_extr import (
    LongTransExtr,
    LongTransExtrNetwork,
    LongTransExtrSettings,
)
from harness.models.plus.extraction import net_gains
from harness.models.plus.ngrams import FEATURES, Ngrams, counts_in, find_ngrams
from harness.training.schedule import Phase

_MOST_REPEATS = 4  # of an n-gram in a reference
_WORD_WIDTH = 16
_PRIOR_LOGIT = -3.0  # a reference has about one in twenty of an article's n-grams
_USUAL_LENGTH = 50  # of a reference, in words
_LENGTH_WEIGHT = 5  # a normal likelihood, with a spread of 0.3 in log length


class LongTransPlusSettings(LongTransExtrSettings):
    sentences: SummaryLength = 8
    least_score: float | None = 0.0
    head_rate: float = Field(1e-3, gt=0)
    """The n-gram head's learning rate, where the phase's is lower."""
    units: int = Field(128, ge=1)
    """The width of the n-gram head."""
    buckets: int = Field(2**17, ge=1, le=2**22)
    """The rows of the table of word vectors, which words are hashed into."""
    bigrams: bool = True
    """Predict bigrams as well as words."""
    priced: bool = True
    """Charge a sentence for its words, as F1 does. Otherwise only recall counts."""
    sequential: bool = True
    """Score a sentence by what it adds to those already chosen. Otherwise each stands alone."""


class Batch(NamedTuple):
    framed: Framed
    ngrams: Ngrams


class Targets(NamedTuple):
    counts: Tensor  # (g,) in the reference
    lengths: Tensor  # (d,) of the reference


class NgramHead(nn.Module):
    def __init__(self, width: int, units: int, buckets: int) -> None:
        super().__init__()
        self.words = nn.Embedding(buckets, _WORD_WIDTH, _weight=torch.zeros(buckets, _WORD_WIDTH))
        self.describe = _perceptron(2 * _WORD_WIDTH + FEATURES, units, units)
        self.to_sentence = Linear(units + 1, width)
        self.from_sentence = Linear(width, units)
        self.from_place = Linear(1, units, bias=False)
        self.presence = _perceptron(2 * units, units, _MOST_REPEATS)
        self.length = _perceptron(width, units, 1)

    def read(self, ngrams: Ngrams) -> tuple[Tensor, Tensor]:
        """What the counts say: of each mention, (m, u), and of each sentence, (d, s, width)."""
        words = self.words(ngrams.words % self.words.num_embeddings).flatten(1)
        described = self.describe(torch.cat([words, ngrams.features], 1)).float()
        mentions = ngrams.mentions.spread(described)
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


class LongTransPlusNetwork(LongTransExtrNetwork):
    def add_head(self, width: int) -> None:
        self.head = NgramHead(width, self.settings.units, self.settings.buckets)

    def rate_factors(self, phase: Phase) -> dict[nn.Module, float]:
        own = max(1, self.settings.head_rate / phase.peak_rate)
        return super().rate_factors(phase) | {self.head: own}

    def collate(self, documents: Documents) -> Batch:  # type: ignore[override]
        return self._collate(documents)[0]

    def _collate(self, documents: Documents) -> tuple[Batch, np.ndarray]:
        framed = super().collate(documents)
        read = (framed.grid >= 0).sum(1).numpy()
        ngrams, keys = find_ngrams(documents.words, read, self.settings.bigrams)
        return Batch(framed, ngrams), keys

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Batch, Targets]:
        batch, keys = self._collate(documents)
        references = closest_references(
            documents.words, documents.reference_words, self.settings.label_sentences
        )
        lengths = torch.from_numpy(references.document_lengths)
        return batch, Targets(counts_in(references, keys), lengths)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """The logits of n-grams, and the references' log lengths."""
        framed, ngrams = batch
        padding = framed.grid < 0
        mentions, counted = self.head.read(ngrams)
        states = self.document_encoder(self.encode(framed)[framed.grid] + counted, padding)
        return self.head(ngrams, mentions, states), self.head.log_lengths(states, padding)

    def scores(self, batch: Batch, picks: int) -> Tensor:
        logits, log_lengths = self(batch)
        chances = logits.sigmoid().cumprod(1)
        return net_gains(
            batch.ngrams,
            chances,
            log_lengths.exp(),
            batch.framed.grid < 0,
            picks,
            priced=self.settings.priced,
            sequential=self.settings.sequential,
        )

    def loss(self, batch: tuple[Batch, Targets]) -> Tensor:
        inputs, targets = batch
        logits, log_lengths = self(inputs)
        held, counts = torch.arange(_MOST_REPEATS, device=logits.device), targets.counts[:, None]
        # A further copy matters only if the reference has so many, and an extract could have more.
        open_ = (held <= counts) & (held < inputs.ngrams.totals[:, None])
        presence = F.binary_cross_entropy_with_logits(
            logits, (held < counts).float(), open_.float(), reduction="sum"
        )
        length = (log_lengths - targets.lengths.log1p()).square().sum()
        return presence + _LENGTH_WEIGHT * length


class LongTransPlus(LongTransExtr):
    Settings = LongTransPlusSettings
    Network = LongTransPlusNetwork
    needs = ("subwords",)
    greedy = True
    fidelity = "ours"
    differences = (
        "Not in the paper: it predicts the reference's n-grams, and its own summary length"
    )
    scales: ClassVar = {
        scale: settings | {"head_rate": 5e-3, "units": 48, "buckets": 2**15}
        for scale, settings in LongTransExtr.scales.items()
    }

    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        """It ends a summary itself, so its `sentences` is only a generous cap."""
        return {"label_sentences": sentences, "sentences": min(2 * sentences + 2, LONGEST)}
