"""NN-SE (Cheng and Lapata 2016): a CNN and an LSTM, under an extractor that reads its own picks.

Shapes: d documents of at most s sentences.
"""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from harness.models.layers import Classifier
from harness.models.words.encoders import SentenceCNN, in_fp32, read_through
from harness.models.words.layout import Text
from harness.models.words.system import (
    DEMO,
    SMALL,
    VECTORS_DIFFER,
    WordNetwork,
    WordSettings,
    WordSystem,
)
from harness.training.network import sentence_losses
from harness.training.schedule import Phase


class NNSESettings(WordSettings):
    batch: int = Field(20, ge=1)
    filters: int = Field(300, ge=1)
    """The CNN's filters of each width from 1 to 7. The widths are summed."""
    units: int = Field(750, ge=1)
    """The size of both LSTMs."""
    curriculum: float = Field(0.5, gt=0, le=1)
    """The share of training over which the extractor moves from labels to its own predictions."""


class NNSENetwork(WordNetwork):
    def build(self, width: int) -> None:
        filters, units = self.settings.filters, self.settings.units
        self.cnn = SentenceCNN(width, range(1, 8), filters)
        self.encoder = nn.LSTM(filters, units)
        self.extractor = nn.LSTMCell(filters, units)
        # One hidden layer over both states, in halves: the encoder's needs no loop.
        self.from_encoder = nn.Linear(units, units)
        self.from_extractor = nn.Linear(units, units, bias=False)
        self.classifier = Classifier(units)
        self.label_share = 0.0

    def before_step(self, phase: Phase, step: int) -> None:
        self.label_share = max(0.0, 1 - step / (self.settings.curriculum * phase.steps))

    def forward(self, batch: Text, labels: Tensor | None = None) -> Tensor:
        # The mean of the widths is their sum on a scale that does not saturate the LSTMs.
        pooled = self.cnn(self.embed(batch.ids), batch.words).tanh().mean(1)
        sentences = batch.by_document(self.dropout(pooled))  # (d, s, filters)
        encoded, (hidden, cell) = read_through(self.encoder, sentences, batch.counts)
        contexts = self.from_encoder(self.dropout(encoded))  # (d, s, units)
        state, previous = (hidden[0], cell[0]), torch.zeros_like(sentences[:, 0])
        steps = zip(sentences.unbind(1), contexts.unbind(1), strict=True)
        logits = []
        with in_fp32(sentences):
            for index, (sentence, context) in enumerate(steps):
                state = self.extractor(previous, state)
                joined = (context + self.from_extractor(state[0])).tanh()
                logits.append(F.linear(joined, self.classifier.weight, self.classifier.bias))
                extracted = logits[-1].sigmoid()  # (d, 1)
                if labels is not None:
                    taught = torch.rand_like(extracted) < self.label_share
                    extracted = torch.where(taught, labels[:, index, None], extracted)
                previous = extracted * sentence
        return torch.cat(logits, 1).masked_fill(batch.padding, -torch.inf)

    def loss(self, batch: tuple[Text, Tensor]) -> Tensor:
        text, labels = batch
        return sentence_losses(self(text, labels), labels).sum()


class NNSE(WordSystem):
    Settings = NNSESettings
    Network = NNSENetwork
    sentence_encoder = "CNN"
    document_encoder = "LSTM"
    fidelity = "adapted"
    differences = (
        f"{VECTORS_DIFFER}; greedy-oracle labels, not a rule-based labeller's; entities are not "
        "anonymized; no reranker; the curriculum's schedule is ours"
    )
    scales: ClassVar = {
        "small": SMALL | {"filters": 24, "units": 64, "steps": 750},
        "demo": DEMO | {"filters": 16, "units": 32},
    }
