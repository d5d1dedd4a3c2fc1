"""Networks on an encoder's vector for each sentence."""

from typing import Any

import numpy as np
from torch import Tensor

from harness.core.documents import Documents
from harness.models.encoder import PackedEncoder
from harness.models.framing import Framed, Framer
from harness.models.layers import Classifier, Transformer
from harness.training.network import Network


class EncoderNetwork(Network):
    """A CLS stands before each sentence, and a long document is read in windows."""

    def __init__(
        self, settings: Any, pretrained: PackedEncoder, special_ids: dict[str, int]
    ) -> None:
        super().__init__(settings, pretrained, special_ids)
        self.width = pretrained.config.width
        self.framer = Framer(pretrained.config, special_ids["cls"])

    def tokens(self, documents: Documents) -> np.ndarray:
        return self.framer.tokens(documents.subwords)

    def truncated(self, documents: Documents) -> np.ndarray:
        return self.framer.truncated(documents.subwords)

    def collate(self, documents: Documents) -> Framed:
        return self.framer.frame(documents.subwords)

    def encode(self, batch: Framed) -> Tensor:
        """(CLS tokens, width)"""
        return self.pretrained(batch.packed)

    def sentence_vectors(self, batch: Framed) -> tuple[Tensor, Tensor]:
        """(documents, sentences, width), and (documents, sentences) with True for padding."""
        return self.encode(batch)[batch.grid], batch.grid < 0


class Tagger(EncoderNetwork):
    """Those vectors under a Transformer over sentences, under a classifier."""

    document_encoder: Transformer
    classifier: Classifier

    def forward(self, batch: Framed) -> Tensor:
        sentences, padding = self.sentence_vectors(batch)
        return self.classifier(self.document_encoder(sentences, padding), padding)
