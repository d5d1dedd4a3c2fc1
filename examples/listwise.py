"""A torch network with its own loss: a GRU over an encoder's sentence vectors, under a softmax."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import nn

import harness


class ListwiseSettings(harness.EncoderSettings):
    encoder: str = "google/bert_uncased_L-2_H-128_A-2"
    units: int = Field(64, ge=1)
    """The size of the GRU's state."""


class ListwiseNetwork(harness.EncoderNetwork):
    def __init__(self, settings, pretrained, special_ids):
        super().__init__(settings, pretrained, special_ids)
        self.reader = nn.GRU(self.width, settings.units, batch_first=True)
        self.output = nn.Linear(settings.units, 1)

    def forward(self, batch):
        vectors, padding = self.sentence_vectors(batch)
        states, _ = self.reader(vectors)
        return self.output(states).squeeze(-1).float().masked_fill(padding, -torch.inf)

    def loss(self, batch):
        inputs, labels = batch
        chances = self(inputs).log_softmax(1).masked_fill(labels == 0, 0)
        return -(chances.sum(1) / labels.sum(1).clamp(min=1)).sum()


class Listwise(harness.EncoderSystem):
    name = "listwise"
    Settings = ListwiseSettings
    Network = ListwiseNetwork
    fidelity = "ours"
    scales: ClassVar = {
        "demo": {"batch": 4, "steps": 12, "warmup_steps": 2, "validate_every": 6},
        "small": {"batch": 8, "steps": 500, "rate": 5e-4, "validation_documents": 400},
    }
