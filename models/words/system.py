"""The settings, the network and the system that each word-vector method extends."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from harness.core.digest import file_digest
from harness.core.documents import Documents
from harness.core.hub import model_folder
from harness.core.tokens import Tokens, offsets_of, places_in
from harness.data.stop_words import STOP_WORDS
from harness.data.vocabulary import Vocabulary
from harness.models.encoder import read_word_embeddings
from harness.models.fast_cpu import Dropout
from harness.models.pretrained import TransferSystem
from harness.models.settings import SMALL_ENCODER
from harness.models.words.layout import Text, exceeds
from harness.models.words.vector_files import TABLE, converted
from harness.training.network import Network
from harness.training.settings import TrainingSettings

VECTORS_DIFFER = (
    "By default the word vectors are an encoder's input embeddings, frozen, and limits count "
    "its subwords; AdamW with a warm-up and clipping"
)
SMALL = {
    **{"encoder": SMALL_ENCODER, "max_sentences": 40, "max_words": 50, "token_budget": 16_384},
    **{"batch": 16, "epochs": 2, "rate": 2e-3, "warmup_steps": 30, "decay": "linear"},
    **{"dropout": 0.0, "validate_every": 250, "validation_documents": 400},
}
"""What the `small` scale changes in all of them."""
DEMO = SMALL | {
    **{"batch": 4, "steps": 18, "epochs": 3, "warmup_steps": 2},
    **{"validate_every": 9, "validation_documents": 32},
}


class WordSettings(TrainingSettings):
    encoder: str = "google-bert/bert-base-uncased"
    """The encoder whose input embeddings and tokenizer are used: a Hub name or a local folder."""
    vectors: str | None = None
    """A GloVe or word2vec text file to use instead of the encoder."""
    vector_words: int = Field(100_000, ge=2)
    """How many words are read from the start of that file."""
    tune_vectors: bool = False
    """Train the word vectors too."""
    max_sentences: int = Field(100, ge=1, le=5000)
    """The sentences read. Later ones cannot be chosen."""
    max_words: int = Field(100, ge=1, le=1000)
    """The tokens read of each sentence."""
    weight_decay: float = Field(0.0, ge=0)


class WordVectors(nn.Embedding):
    def __init__(self, table: Tensor, stop_ids: list[int]) -> None:
        super().__init__(len(table), table.shape[1], _weight=table)
        self.stop_ids = stop_ids  # of function words and punctuation


class WordNetwork(Network):
    pretrained: WordVectors

    def __init__(self, settings: Any, pretrained: WordVectors, special_ids: dict[str, int]) -> None:
        super().__init__(settings, pretrained.requires_grad_(settings.tune_vectors), special_ids)
        self.dropout = Dropout(settings.dropout)
        self.build(pretrained.embedding_dim)

    def build(self, width: int) -> None:
        """Add the layers, for word vectors of this width."""
        raise NotImplementedError

    def read(self, documents: Documents) -> Tokens:
        """What lies within the limits. Each sentence ends in a SEP, so none is empty."""
        subwords, most = documents.subwords, self.settings.max_sentences
        kept = places_in(subwords.sentence_counts) < most
        lengths = np.minimum(subwords.sentence_lengths[kept], self.settings.max_words) + 1
        starts = offsets_of(lengths)
        sources = np.repeat(subwords.sentence_starts[:-1][kept], lengths) + places_in(lengths)
        sources[starts[1:] - 1] = -1
        ids = np.append(subwords.ids, self.special_ids["sep"])[sources]
        return Tokens(ids, starts, offsets_of(np.minimum(subwords.sentence_counts, most)))

    def tokens(self, documents: Documents) -> np.ndarray:
        return self.read(documents).document_lengths

    def truncated(self, documents: Documents) -> np.ndarray:
        return exceeds(documents.subwords, self.settings.max_sentences, self.settings.max_words)

    def collate(self, documents: Documents) -> Any:
        return Text.of(self.read(documents))

    def embed(self, ids: Tensor) -> Tensor:
        """(words,) -> (words, width)"""
        return self.dropout(self.pretrained(ids))


class WordSystem(TransferSystem):
    @cached_property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return Vocabulary(self._converted()) if self.settings.vectors else super().vocabulary

    def download(self) -> None:
        if not self.settings.vectors:
            super().download()

    def identity(self) -> dict[str, Any]:
        if not self.settings.vectors:
            return super().identity()
        table = file_digest(self._converted() / TABLE)
        return {"encoder": None, "vectors": table, "vocabulary": self.vocabulary.key}

    def describe(self) -> dict[str, Any]:
        vectors = self.settings.vectors
        return {"encoder": vectors, "stand_in": True} if vectors else super().describe()

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        if self.settings.vectors:
            table = torch.from_numpy(np.load(self._converted() / TABLE))
        else:
            table = read_word_embeddings(model_folder(self.settings.encoder))
        # Tables differ tenfold in scale, and the layers' initial weights expect unit variance.
        table -= table.mean(0)
        table /= table.std()
        tokens = self.vocabulary.tokenizer.get_vocab()
        stop_ids = sorted(index for token, index in tokens.items() if _is_stop_word(token))
        return WordVectors(table, stop_ids), {"shape": list(table.shape), "stop_ids": stop_ids}

    def blank(self) -> nn.Module:
        return WordVectors(torch.empty(self.blueprint["shape"]), self.blueprint["stop_ids"])

    def _converted(self) -> Path:
        return converted(Path(self.settings.vectors), self.settings.vector_words)


def _is_stop_word(token: str) -> bool:
    word = token.lstrip("Ġ▁").lower()  # how tokenizers mark the space before a word
    return word in STOP_WORDS or not any(map(str.isalnum, word))
