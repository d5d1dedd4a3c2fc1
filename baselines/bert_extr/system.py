"""BERT as a classifier of candidates.

Shapes: d documents of at most c candidates.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.baselines.bert_extr.candidates import (
    candidates_of,
    examples_of,
    matches_of,
    pick_by_mmr,
)
from harness.baselines.bert_extr.settings import BertExtrSettings
from harness.core.documents import Documents
from harness.core.system import scores_from_picks
from harness.core.tokens import Tokens
from harness.metrics.rouge import closest_references
from harness.models.encoder import Packed, PackedEncoder, pack
from harness.models.fast_cpu import Dropout, Linear
from harness.models.layers import Classifier, sentence_grid
from harness.models.pretrained import BertSystem
from harness.models.settings import SMALL_ENCODER
from harness.models.words.layout import exceeds
from harness.training.network import Network


class SegmentsAndPlaces(nn.Module):
    """Takes the place of BERT's segment embeddings, to add where in the article a sentence is."""

    def __init__(self, encoder: PackedEncoder, sentences: int) -> None:
        super().__init__()
        self.segments = encoder.segments
        places = torch.zeros(sentences, encoder.words.embedding_dim)
        self.places = nn.Embedding.from_pretrained(places, freeze=False)

    def forward(self, ids: Tensor) -> Tensor:
        """An id is twice the sentence's index, plus 1 in the second half of a pair."""
        if self.segments is None:
            return self.places(ids // 2)
        return self.segments(ids % 2 % self.segments.num_embeddings) + self.places(ids // 2)


class Candidates(NamedTuple):
    packed: Packed
    grid: Tensor  # (d, c): each candidate's row of the encoder's output, or -1
    members: list[np.ndarray]  # each document's candidates
    words: Tokens


class BertExtrNetwork(Network):
    def __init__(
        self, settings: BertExtrSettings, pretrained: PackedEncoder, special_ids: dict[str, int]
    ) -> None:
        super().__init__(settings, pretrained, special_ids)
        config = pretrained.config
        self.config = config.model_copy(update={"token_types": 2 * settings.max_sentences})
        self.pretrained.segments = SegmentsAndPlaces(pretrained, settings.max_sentences)
        self.pooler = nn.Sequential(
            Linear(config.width, config.width), nn.Tanh(), Dropout(settings.dropout)
        )
        self.classifier = Classifier(config.width)
        nn.init.zeros_(self.classifier.bias)  # half the examples are positive

    def tokens(self, documents: Documents) -> np.ndarray:
        limit = self.settings.max_tokens
        if "reference_words" in documents.table.column_names:  # at most, in training
            return 2 * limit * self._highlights(documents).sentence_counts
        totals = []
        for sentences in documents.subwords:
            lengths = np.array([*(len(each) + 1 for each in sentences), 0])
            members = candidates_of(len(sentences), self.settings)
            totals.append(np.minimum(1 + lengths[members].sum(1), limit).sum())
        return np.array(totals)

    def _highlights(self, documents: Documents) -> Tokens:
        return closest_references(
            documents.words, documents.reference_words, self.settings.label_sentences
        )

    def truncated(self, documents: Documents) -> np.ndarray:
        """Cutting a pair loses nothing, as each of its sentences is also read alone."""
        settings = self.settings
        return exceeds(documents.subwords, settings.max_sentences, settings.max_tokens - 2)

    def collate(self, documents: Documents) -> Candidates:
        members = [candidates_of(count, self.settings) for count in documents.sentence_counts]
        return self._frame(documents, members)

    def _frame(self, documents: Documents, members: list[np.ndarray]) -> Candidates:
        cls, sep = ([self.special_ids[name]] for name in ("cls", "sep"))
        limit = self.settings.max_tokens
        inputs, segments = [], []
        for sentences, candidates in zip(documents.subwords, members, strict=True):
            for first, second in candidates.tolist():
                one = sentences[first][: limit - 2]
                if second < 0:
                    inputs.append(np.concatenate([cls, one, sep]))
                    segments.append(np.full(len(one) + 2, 2 * first))
                    continue
                # The longer sentence loses its end first.
                room, other = limit - 3, sentences[second]
                one = one[: max(room - len(other), -(-room // 2))]
                other = other[: room - len(one)]
                inputs.append(np.concatenate([cls, one, sep, other, sep]))
                halves = [2 * first, 2 * second + 1]
                segments.append(np.repeat(halves, [len(one) + 2, len(other) + 1]))
        packed = pack(inputs, [np.zeros(1, np.int64)] * len(inputs), self.config, segments)
        return Candidates(packed, sentence_grid([*map(len, members)]), members, documents.words)

    def forward(self, batch: Candidates) -> Tensor:
        """Logits (d, c) of candidates, not of sentences."""
        pooled = self.pooler(self.pretrained(batch.packed))  # (candidates, width)
        return self.classifier(pooled[batch.grid], batch.grid < 0)

    def scores(self, batch: Candidates, picks: int) -> Tensor:
        probabilities = self(batch).sigmoid().cpu().numpy()
        if np.isnan(probabilities).any():  # MMR would hide it
            return torch.from_numpy(np.full((len(probabilities), 1), np.nan))
        read = min(batch.words.sentence_counts.max(), self.settings.max_sentences)
        rows = [
            scores_from_picks(pick_by_mmr(*document, picks, self.settings), read)
            for document in zip(probabilities, batch.members, batch.words, strict=True)
        ]
        return torch.from_numpy(np.stack(rows))

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Candidates, Tensor]:
        members, positive_counts = [], []
        for sentences, highlights in zip(documents.words, self._highlights(documents), strict=True):
            candidates = candidates_of(len(sentences), self.settings)
            matches = matches_of(sentences[: self.settings.max_sentences], highlights)
            positives, negatives = examples_of(candidates, matches, rng)
            members.append(candidates[[*positives, *negatives]])
            positive_counts.append(len(positives))
        labels = np.arange(max(map(len, members))) < np.array(positive_counts)[:, None]
        return self._frame(documents, members), torch.from_numpy(labels).float()


class BertExtr(BertSystem):
    Settings = BertExtrSettings
    Network = BertExtrNetwork
    needs = ("subwords",)
    greedy = True
    document_encoder = ""
    fidelity = "adapted"
    differences = (
        "MMR also stops at the protocol's number of sentences; negatives are drawn anew each "
        "epoch; a step is a number of documents, not of candidates; no attention dropout; the "
        "small and demo scales pair only the first few sentences"
    )
    scales: ClassVar = {
        "small": {
            **{"encoder": SMALL_ENCODER, "max_sentences": 30, "paired_sentences": 6},
            **{"batch": 16, "steps": 750, "epochs": 2, "rate": 5e-4, "warmup_steps": 75},
            **{"validate_every": 250, "validation_documents": 200},
        },
        "demo": {
            **{"encoder": SMALL_ENCODER, "max_sentences": 30, "paired_sentences": 4},
            **{"batch": 4, "steps": 12, "epochs": 3, "rate": 5e-4, "warmup_steps": 2},
            **{"validate_every": 6, "validation_documents": 32},
        },
    }

    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        """The authors' 100 words are for three sentences."""
        return super().for_length(sentences) | {"summary_words": 100 * sentences // 3}
