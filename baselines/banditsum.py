"""BanditSum (Dong et al. 2018): a contextual bandit whose action is a whole extract. No labels."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor

from harness.core.documents import Documents
from harness.models.fast_cpu import Linear
from harness.models.layers import Classifier
from harness.models.words.encoders import BiLSTM
from harness.models.words.layout import Text
from harness.models.words.policy import Reward, policy_loss
from harness.models.words.system import (
    DEMO,
    SMALL,
    VECTORS_DIFFER,
    WordNetwork,
    WordSettings,
    WordSystem,
)


class BanditSumSettings(WordSettings):
    batch: int = Field(16, ge=1)
    rate: float = Field(1e-4, gt=0)
    dropout: float = Field(0.0, ge=0, lt=1)
    units: int = Field(200, ge=1)
    """The size of each direction of the LSTMs."""
    layers: int = Field(2, ge=1, le=8)
    """The layers of the word BiLSTM, and of the sentence BiLSTM."""
    hidden: int = Field(100, ge=1)
    """The size of the MLP's hidden layer."""
    samples: int = Field(20, ge=2)
    """The extracts sampled for a document."""
    exploration: float = Field(0.1, ge=0, le=1)
    """The probability that a pick is uniform."""


class BanditSumNetwork(WordNetwork):
    def build(self, width: int) -> None:
        units, layers = self.settings.units, self.settings.layers
        self.word_lstm = BiLSTM(width, units, layers, self.settings.dropout)
        self.sentence_lstm = BiLSTM(2 * units, units, layers, self.settings.dropout)
        self.hidden = Linear(2 * units, self.settings.hidden)
        self.classifier = Classifier(self.settings.hidden)

    def forward(self, batch: Text) -> Tensor:
        """The logit of each sentence's affinity."""
        words = self.word_lstm(self.embed(batch.ids), batch.words)  # (words, 2 units)
        sentences = batch.words.groups.reduce(words, "mean")  # (sentences, 2 units)
        hidden = self.hidden(self.sentence_lstm(sentences, batch.sentences)).tanh()
        return self.classifier(batch.by_document(hidden), batch.padding)

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Text, Reward]:
        return self.collate(documents), Reward.of(documents)

    def loss(self, batch: tuple[Text, Reward]) -> Tensor:
        (text, reward), settings = batch, self.settings
        return policy_loss(
            self(text), reward, settings.samples, settings.label_sentences, settings.exploration
        )


class BanditSum(WordSystem):
    Settings = BanditSumSettings
    Network = BanditSumNetwork
    needs = ("subwords",)
    sentence_encoder = "Bi-LSTM"
    document_encoder = "Bi-LSTM"
    fidelity = "adapted"
    differences = f"{VECTORS_DIFFER}; several documents a step, not one; limits on the length read"
    scales: ClassVar = {
        "small": SMALL | {"units": 32, "hidden": 32, "steps": 700},
        "demo": DEMO | {"units": 16, "hidden": 16},
    }
