"""Refresh (Narayan et al. 2018): REINFORCE over a few extracts that are known to score well.

Shapes: d documents of at most s sentences.
"""

from functools import cache
from itertools import combinations
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from harness.core.documents import Documents
from harness.data.cnn_dailymail import CNN
from harness.models.layers import Classifier
from harness.models.words.encoders import SentenceCNN, in_fp32, read_through
from harness.models.words.layout import Text
from harness.models.words.policy import Reward, marked
from harness.models.words.system import (
    DEMO,
    SMALL,
    VECTORS_DIFFER,
    WordNetwork,
    WordSettings,
    WordSystem,
)
from harness.training.network import sentence_losses

_SPANS = range(1, 8)


class RefreshSettings(WordSettings):
    batch: int = Field(20, ge=1)
    epochs: float = Field(20.0, gt=0)
    max_sentences: int = Field(120, ge=1, le=5000)
    filters: int = Field(50, ge=1)
    """The CNN's filters of each width from 1 to 7."""
    units: int = Field(600, ge=1)
    """The size of both LSTMs."""
    shortlist: int = Field(10, ge=1, le=15)
    """Candidates are combinations of this many best single sentences."""
    candidates: int = Field(15, ge=1)
    """The best candidates kept for an article."""
    cnn_candidates: int = Field(5, ge=1)
    """The same for an article that CNN published."""


@cache
def _subsets(shortlist: int, length: int) -> np.ndarray:
    """(subsets, length) places in the shortlist, padded with -1, the smaller first."""
    sizes = range(1, length + 1)
    subsets = (each for size in sizes for each in combinations(range(shortlist), size))
    return np.array([[*each, *[-1] * (length - len(each))] for each in subsets])


def ranked_candidates(reward: Reward, settings: RefreshSettings) -> tuple[np.ndarray, np.ndarray]:
    """(d, subsets, length) extracts and their rewards, the best first; -inf for one not there."""
    counts = np.minimum(reward.words.sentence_counts, settings.max_sentences)
    indices = np.arange(max(counts.max(), settings.shortlist))
    singles = np.where(indices < counts[:, None], indices, -1)
    alone = np.where(singles < 0, -np.inf, reward(singles[..., None]))
    best = np.take_along_axis(singles, np.argsort(-alone, kind="stable"), 1)

    subsets = _subsets(settings.shortlist, settings.label_sentences)
    extracts = np.where(subsets < 0, -1, best[:, subsets])
    rewards = np.where(subsets.max(1) < counts[:, None], reward(extracts), -np.inf)
    order = np.argsort(-rewards, kind="stable")
    return np.take_along_axis(extracts, order[..., None], 1), np.take_along_axis(rewards, order, 1)


class RefreshNetwork(WordNetwork):
    def build(self, width: int) -> None:
        filters, units = self.settings.filters, self.settings.units
        self.cnn = SentenceCNN(width, _SPANS, filters)
        self.encoder = nn.LSTM(len(_SPANS) * filters, units)
        self.extractor = nn.LSTM(len(_SPANS) * filters, units, batch_first=True)
        self.classifier = Classifier(units)

    def forward(self, batch: Text) -> Tensor:
        sentences = self.dropout(self.cnn(self.embed(batch.ids), batch.words).relu().flatten(1))
        order = batch.sentences
        mirrored = order.lasts[order.groups.owners] - order.places
        _, document = read_through(
            self.encoder, batch.by_document(sentences[mirrored]), batch.counts
        )
        with in_fp32(sentences):
            states, _ = self.extractor(batch.by_document(sentences), document)  # (d, s, units)
        return self.classifier(states, batch.padding)

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Text, Tensor, Tensor]:
        """With one candidate for each document, drawn uniformly from those kept, and its reward."""
        settings = self.settings
        extracts, rewards = ranked_candidates(Reward.of(documents), settings)
        is_cnn = np.array(documents.table["source"].to_pylist()) == CNN
        kept = np.where(is_cnn, settings.cnn_candidates, settings.candidates)
        drawn = np.arange(len(kept)), rng.integers(np.minimum(kept, np.isfinite(rewards).sum(1)))
        text = self.collate(documents)
        labels = marked(torch.from_numpy(extracts[drawn]), max(text.counts)).any(1).float()
        return text, labels, torch.from_numpy(rewards[drawn])

    def loss(self, batch: tuple[Text, Tensor, Tensor]) -> Tensor:
        text, labels, rewards = batch
        return (rewards * sentence_losses(self(text), labels).sum(1)).sum()


class Refresh(WordSystem):
    Settings = RefreshSettings
    Network = RefreshNetwork
    needs = ("subwords",)
    sentence_encoder = "CNN"
    document_encoder = "LSTM"
    fidelity = "adapted"
    differences = f"{VECTORS_DIFFER}; three sentences on DailyMail too, where the authors take four"
    scales: ClassVar = {
        "small": SMALL | {"filters": 16, "units": 64, "steps": 1200},
        "demo": DEMO | {"filters": 8, "units": 32},
    }
