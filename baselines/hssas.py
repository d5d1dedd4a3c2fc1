"""HSSAS (Al-Sabahi et al. 2018): two self-attentive BiLSTMs, and a logit of named terms.

Shapes: d documents of at most s sentences, in states of width w.
"""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from harness.core.system import Fidelity
from harness.models.layers import Classifier
from harness.models.words.encoders import AttentionPooling, BiLSTM, in_fp32
from harness.models.words.layout import Text
from harness.models.words.system import (
    DEMO,
    SMALL,
    VECTORS_DIFFER,
    WordNetwork,
    WordSettings,
    WordSystem,
)

_POSITION_WIDTH = 50


class HSSASSettings(WordSettings):
    max_words: int = Field(50, ge=1, le=1000)
    units: int = Field(200, ge=1)
    """The size of each direction of the LSTMs."""


class HSSASNetwork(WordNetwork):
    def build(self, width: int) -> None:
        units = self.settings.units
        self.word_lstm = BiLSTM(width, units)
        self.word_attention = AttentionPooling(2 * units)
        self.sentence_lstm = BiLSTM(2 * units, units)
        self.sentence_attention = AttentionPooling(2 * units)
        self.content = Classifier(2 * units)  # with the bias
        self.salience = nn.Linear(2 * units, 2 * units, bias=False)
        self.novelty = nn.Linear(2 * units, 2 * units, bias=False)
        self.positions = nn.Parameter(torch.zeros(self.settings.max_sentences, _POSITION_WIDTH))
        self.position = nn.Linear(_POSITION_WIDTH, 1, bias=False)

    def forward(self, batch: Text) -> Tensor:
        words = self.word_lstm(self.embed(batch.ids), batch.words)  # (words, w)
        pooled = self.dropout(self.word_attention(words, batch.words.groups))  # (sentences, w)
        states = self.sentence_lstm(pooled, batch.sentences)  # (sentences, w)
        document = self.sentence_attention(states, batch.sentences.groups)  # (d, w)
        with in_fp32(states):
            return self.classify(batch.by_document(states), document, batch.padding)

    def classify(self, sentences: Tensor, document: Tensor, padding: Tensor) -> Tensor:
        """(d, s, w), (d, w) -> (d, s). The summary is the sum so far, weighted by probability."""
        salience = (sentences * self.salience(document)[:, None]).sum(-1)
        position = self.position(self.positions[: sentences.shape[1]]).T
        alone = self.content(sentences, padding) + salience + position
        summary, logits = torch.zeros_like(document), []
        for own, sentence, probe in zip(
            alone.unbind(1), sentences.unbind(1), self.novelty(sentences).unbind(1), strict=True
        ):
            logits.append(own - (probe * summary.tanh()).sum(-1))
            summary = summary.addcmul(logits[-1].sigmoid()[:, None], sentence)
        return torch.stack(logits, 1)


class HSSAS(WordSystem):
    Settings = HSSASSettings
    Network = HSSASNetwork
    sentence_encoder = "Bi-LSTM + Attention"
    document_encoder = "Bi-LSTM + Attention"
    fidelity: ClassVar[Fidelity] = "adapted"
    differences = (
        f"{VECTORS_DIFFER}; entities are not anonymized; the logit's terms read the sentence "
        "BiLSTM's states"
    )
    scales: ClassVar = {
        "small": SMALL | {"units": 32, "steps": 900},
        "demo": DEMO | {"units": 16},
    }
