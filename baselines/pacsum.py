"""PacSum (Zheng and Lapata 2019): a sentence is central if later sentences resemble it."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.core.hub import model_folder
from harness.core.system import Scores
from harness.models.embedding import between_marks, token_states
from harness.models.encoder import PackedEncoder, load_encoder
from harness.models.pretrained import PretrainedSystem
from harness.models.settings import SMALL_ENCODER
from harness.models.words.layout import exceeds
from harness.training.hardware import Hardware
from harness.training.settings import HardwareSettings

_SENTENCE_TOKENS = 128


class PacSumSettings(HardwareSettings):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder whose mean state is a sentence's vector: a Hub name or a local folder."""
    cutoff: float = Field(0.0, ge=0, lt=1)
    """Similarities count from this share of the way between a document's lowest and highest."""
    earlier_weight: float = Field(-4.0, ge=-100, le=100)
    """The weight of similarity to earlier sentences. That of later ones is 1."""


def directed_centrality(vectors: np.ndarray, settings: PacSumSettings) -> Scores:
    similarities = vectors @ vectors.T
    floor = similarities.min() + settings.cutoff * np.ptp(similarities)
    links = np.triu(np.maximum(similarities - floor, 0), 1)
    return links.sum(1) + settings.earlier_weight * links.sum(0)


class PacSum(PretrainedSystem):
    Settings = PacSumSettings
    needs = ("subwords",)
    sentence_encoder = "Sentence embeddings"
    fidelity = "adapted"
    differences = (
        "Cosines of a general sentence encoder, not products of a BERT that is tuned on the "
        "corpus; the two weights were chosen once, on CNN/DailyMail's validation articles"
    )
    scales: ClassVar = {"demo": {"encoder": SMALL_ENCODER}}

    @cached_property
    def hardware(self) -> Hardware:
        return Hardware.choose(self.settings)

    @cached_property
    def encoder(self) -> PackedEncoder:
        encoder = load_encoder(model_folder(self.settings.encoder), attention="own")
        return encoder.eval().to(self.hardware.place)

    def resolve(self, explicit: Collection[str]) -> dict[str, Any]:
        return {"precision": self.hardware.precision}

    def vectors(self, documents: Documents) -> list[np.ndarray]:
        """(sentences, width) for each document, of unit length."""
        marks, subwords = self.vocabulary.special_ids, documents.subwords
        texts = [between_marks(each, marks, self._most) for text in subwords for each in text]
        means = torch.empty(len(texts), self.encoder.config.width, device=self.hardware.place)
        for number, states in token_states(self.encoder, self.hardware, texts):
            means[number] = states.mean(0)
        return np.split(F.normalize(means).cpu().numpy(), subwords.document_starts[1:-1])

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return [directed_centrality(each, self.settings) for each in self.vectors(documents)]

    def truncated(self, documents: Documents) -> np.ndarray:
        return exceeds(documents.subwords, np.iinfo(int).max, self._most - 2)

    def cuda(self) -> Any:
        return self.hardware.cuda

    @property
    def _most(self) -> int:
        return min(_SENTENCE_TOKENS, self.encoder.config.max_tokens)
