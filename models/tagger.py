"""An encoder's CLS vectors, under a Transformer over sentences, under a classifier."""

import numpy as np
from torch import Tensor

from harness.core.documents import Documents
from harness.models.framing import Framed, Framer
from harness.models.layers import Classifier, Transformer
from harness.training.network import Network


class Tagger(Network):
    framer: Framer
    document_encoder: Transformer
    classifier: Classifier

    def tokens(self, documents: Documents) -> np.ndarray:
        return self.framer.tokens(documents.subwords)

    def truncated(self, documents: Documents) -> np.ndarray:
        return self.framer.truncated(documents.subwords)

    def collate(self, documents: Documents) -> Framed:
        return self.framer.frame(documents.subwords)

    def encode(self, batch: Framed) -> Tensor:
        """(CLS tokens, width)"""
        return self.pretrained(batch.packed)

    def forward(self, batch: Framed) -> Tensor:
        padding = batch.grid < 0
        sentences = self.encode(batch)[batch.grid]  # (documents, sentences, width)
        return self.classifier(self.document_encoder(sentences, padding), padding)
