"""HIBERT (Zhang et al. 2019): a Transformer over each sentence, under one over the document.

It is pretrained to regenerate masked sentences from their context, then tuned to tag sentences.
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.core.tokens import Tokens
from harness.models.fast_cpu import Linear
from harness.models.layers import Classifier, Transformer
from harness.models.words.layout import Sequences, Text, tokens_of
from harness.models.words.system import (
    DEMO,
    SMALL,
    VECTORS_DIFFER,
    WordNetwork,
    WordSettings,
    WordSystem,
)
from harness.training.schedule import Opening

_BLANKED, _REPLACED = 0.8, 0.1  # of the masked sentences; the rest stay as they are


class HIBERTSettings(WordSettings):
    batch: int = Field(32, ge=1)
    steps: int | None = Field(135_000, ge=2)
    epochs: float = Field(16.0, gt=0)
    rate: float = Field(5e-5, gt=0)
    """The learning rate of fine-tuning."""
    warmup_steps: int = Field(4000, ge=0)
    decay: Literal["none", "linear", "inverse-root"] = "inverse-root"
    weight_decay: float = Field(0.01, ge=0)
    validate_every: int = Field(2000, ge=1)
    max_sentences: int = Field(30, ge=1, le=5000)
    max_words: int = Field(50, ge=1, le=1000)
    pretraining_steps: int = Field(90_000, ge=0)
    """The first steps, which regenerate masked sentences of the training articles."""
    pretraining_rate: float = Field(1e-4, gt=0)
    """The learning rate of pretraining."""
    masked: float = Field(0.15, gt=0, le=1)
    """The share of sentences masked, and at least one in each article."""
    negatives: int | None = Field(None, ge=1)
    """Estimate the decoder's softmax from this many random tokens instead of all."""
    width: int = Field(768, ge=1)
    """The size of a state in all three Transformers."""
    depth: int = Field(6, ge=1, le=48)
    """The layers of each Transformer."""
    heads: int = Field(12, ge=1)
    """The attention heads."""
    ffn: int = Field(3072, ge=1)
    """The inner size of the feed-forward networks."""


class Masked(NamedTuple):
    text: Text  # as the encoder sees it
    rows: Tensor  # (masked sentences,) among the text's sentences
    words: Sequences  # of those sentences
    prompts: Tensor  # (words,) the token before each
    answers: Tensor  # (words,)


def mask_sentences(tokens: Tokens, share: float, mask: int, rng: np.random.Generator) -> Masked:
    """`mask` stands for each blanked word, and prompts the decoder's first."""
    documents, rows, originals = [], [], []
    for first, sentences in zip(tokens.document_starts, tokens, strict=False):
        seen = list(sentences)
        count = max(1, int(share * len(seen) + rng.random()))  # rounded at random, so unbiased
        for index in rng.choice(len(seen), count, replace=False):
            fate = rng.random()
            if fate < _BLANKED:
                seen[index] = np.append(np.full(len(seen[index]) - 1, mask), seen[index][-1])
            elif fate < _BLANKED + _REPLACED:
                seen[index] = sentences[rng.integers(len(seen))]
            rows.append(first + index)
            originals.append(sentences[index])
        documents.append(seen)
    answers = tokens_of([originals])
    prompts = np.roll(answers.ids, 1)
    prompts[answers.sentence_starts[:-1]] = mask
    return Masked(
        Text.of(tokens_of(documents)),
        torch.from_numpy(np.array(rows)),
        Sequences.of(answers.sentence_lengths),
        torch.from_numpy(prompts),
        torch.from_numpy(answers.ids),
    )


class HIBERTNetwork(WordNetwork):
    def build(self, width: int) -> None:
        settings = self.settings
        sizes = settings.width, settings.depth, settings.heads, settings.ffn, settings.dropout
        self.from_vectors = Linear(width, settings.width)
        self.sentence_encoder = Transformer(*sizes)
        self.document_encoder = Transformer(*sizes)
        self.decoder = Transformer(*sizes, causal=True)
        self.to_vectors = Linear(settings.width, width)
        self.classifier = Classifier(settings.width)

    def opening(self) -> Opening:
        steps, rate = self.settings.pretraining_steps, self.settings.pretraining_rate
        return Opening("pretraining", steps, rate, validated=False)

    def encode(self, text: Text) -> Tensor:
        """(sentences, width), in context. A sentence enters as the state of its end marker."""
        words = _run(self.sentence_encoder, self.from_vectors(self.embed(text.ids)), text.words)
        return _run(self.document_encoder, F.embedding(text.words.lasts, words), text.sentences)

    def forward(self, batch: Text) -> Tensor:
        return self.classifier(batch.by_document(self.encode(batch)), batch.padding)

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> Masked | tuple[Text, Tensor]:
        if phase != "pretraining":
            return super().collate_training(documents, phase, rng)
        tokens = self.read(documents)
        return mask_sentences(tokens, self.settings.masked, self.special_ids["cls"], rng)

    def loss(self, batch: Masked | tuple[Text, Tensor]) -> Tensor:
        return self.word_losses(batch).sum() if isinstance(batch, Masked) else super().loss(batch)

    def word_losses(self, batch: Masked) -> Tensor:
        """(words,) cross-entropies of the masked sentences. The output layer is the vectors."""
        contexts = batch.words.groups.spread(F.embedding(batch.rows, self.encode(batch.text)))
        x = self.from_vectors(self.embed(batch.prompts)) + contexts  # (words, width)
        table, negatives = self.pretrained.weight, self.settings.negatives
        guesses = self.to_vectors(_run(self.decoder, x, batch.words)) * table.shape[1] ** -0.5
        if negatives is None:
            return F.cross_entropy(F.linear(guesses, table), batch.answers, reduction="none")
        drawn = torch.randint(len(table), (negatives,), device=table.device)
        right = (guesses * self.pretrained(batch.answers)).sum(1)
        wrong = F.linear(guesses, self.pretrained(drawn)).float().logsumexp(1)
        return F.softplus(wrong + math.log(len(table) / negatives) - right)


def _run(transformer: Transformer, x: Tensor, sequences: Sequences) -> Tensor:
    return sequences.apply(
        lambda block, padding: transformer(block.transpose(0, 1), padding.T).transpose(0, 1), x
    )


class HIBERT(WordSystem):
    Settings = HIBERTSettings
    Network = HIBERTNetwork
    sentence_encoder = "Transformer"
    document_encoder = "Transformer"
    fidelity = "adapted"
    differences = (
        f"{VECTORS_DIFFER}; pretrained on the training articles alone, without Gigaword; only an "
        "article's first sentences are read; a replaced sentence comes from the same article; the "
        "decoder gets its context with its input"
    )
    scales: ClassVar = {
        "small": SMALL
        | {"width": 64, "depth": 2, "heads": 2, "ffn": 128, "max_sentences": 30, "negatives": 512}
        | {"steps": 900, "pretraining_steps": 250, "pretraining_rate": 2e-3, "rate": 1e-3},
        "demo": DEMO
        | {"width": 32, "depth": 1, "heads": 2, "ffn": 64, "max_sentences": 30, "negatives": 256}
        | {"pretraining_steps": 6, "pretraining_rate": 2e-3, "rate": 1e-3},
    }

    def is_too_small_for_bf16(self) -> bool:
        return self.settings.width <= 128
