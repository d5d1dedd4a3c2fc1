"""An encoder and a document encoder, under a head that predicts the reference's words and bigrams.

Shapes: d documents of at most s sentences, g n-grams, m mentions.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.core.settings import LONGEST
from harness.metrics.rouge import closest_references
from harness.models.encoder import PackedEncoder
from harness.models.framing import Framed
from harness.models.long_trans_extr import LongTransExtr, LongTransExtrNetwork
from harness.models.plus.alignment import Aligner
from harness.models.plus.chunks import Chunker, Chunks
from harness.models.plus.extraction import net_gains
from harness.models.plus.head import MOST_REPEATS, NgramHead
from harness.models.plus.ngrams import Ngrams, counts_in, find_ngrams, word_places
from harness.models.plus.search import searched_gains
from harness.models.plus.settings import LongTransPlusSettings
from harness.models.settings import SMALL_ENCODER
from harness.training.schedule import Phase

_LENGTH_WEIGHT = 5  # a normal likelihood, with a spread of 0.3 in log length


class Batch(NamedTuple):
    text: Chunks | Framed
    padding: Tensor  # (d, s)
    ngrams: Ngrams
    ends: Tensor | None = None  # (m, 2): the encoder's rows for a mention's first and last word


class Targets(NamedTuple):
    counts: Tensor  # (g,) in the reference
    lengths: Tensor  # (d,) of the reference


class LongTransPlusNetwork(LongTransExtrNetwork):
    aligner: Aligner

    def __init__(
        self,
        settings: LongTransPlusSettings,
        pretrained: PackedEncoder,
        special_ids: dict[str, int],
    ) -> None:
        super().__init__(settings, pretrained, special_ids)
        if settings.chunk:
            marks = special_ids["cls"], special_ids["sep"]
            self.framer: Any = Chunker(pretrained.config, *marks, reach=self.framer.reach)

    def add_head(self, width: int) -> None:
        settings = self.settings
        self.head = NgramHead(width, settings.units, settings.buckets, bool(settings.chunk))

    def rate_factors(self, phase: Phase) -> dict[nn.Module, float]:
        own = max(1, self.settings.head_rate / phase.peak_rate)
        return super().rate_factors(phase) | {self.head: own}

    def collate(self, documents: Documents) -> Batch:  # type: ignore[override]
        return self._collate(documents)[0]

    def _collate(self, documents: Documents) -> tuple[Batch, np.ndarray]:
        if not self.settings.chunk:
            framed = super().collate(documents)
            read = (framed.grid >= 0).sum(1).numpy()
            ngrams, keys = find_ngrams(documents.words, read, self.settings.bigrams)
            return Batch(framed, framed.grid < 0, ngrams), keys
        read = self.framer.sentences_read(documents.subwords)
        subwords, words = (t.first_sentences(read) for t in (documents.subwords, documents.words))
        chunks = self.framer.chunk(subwords)
        ngrams, keys = find_ngrams(words, read, self.settings.bigrams)
        rows = F.pad(chunks.rows, (0, 1))  # a word with no token takes the first CLS
        ends = rows[self.aligner.first_tokens(subwords, words)[word_places(ngrams)]]
        return Batch(chunks, chunks.padding, ngrams, ends), keys

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Batch, Targets]:
        batch, keys = self._collate(documents)
        references = closest_references(
            documents.words, documents.reference_words, self.settings.label_sentences
        )
        lengths = torch.from_numpy(references.document_lengths)
        return batch, Targets(counts_in(references, keys), lengths)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """The logits of n-grams, and the references' log lengths."""
        text, padding, ngrams, ends = batch
        if isinstance(text, Chunks):  # every token's state is too much for a study's cache
            tokens = self.pretrained(text.packed)
            vectors = text.sentence_means(tokens.float())
        else:
            tokens, vectors = None, self.encode(text)[text.grid]
        mentions, known = self.head.read(ngrams, tokens, ends)
        states = self.document_encoder(vectors + known, padding)
        return self.head(ngrams, mentions, states), self.head.log_lengths(states, padding)

    def scores(self, batch: Batch, picks: int) -> Tensor:
        logits, log_lengths = self(batch)
        settings, is_bigram = self.settings, batch.ngrams.words[:, 1:] != 0
        chances = logits.sigmoid().cumprod(1) * torch.where(is_bigram, settings.bigram_weight, 1)
        problem = batch.ngrams, chances, log_lengths.exp(), batch.padding, picks
        if settings.search and settings.priced and settings.sequential:
            return searched_gains(*problem)
        return net_gains(*problem, priced=settings.priced, sequential=settings.sequential)

    def loss(self, batch: tuple[Batch, Targets]) -> Tensor:
        inputs, targets = batch
        logits, log_lengths = self(inputs)
        held, counts = torch.arange(MOST_REPEATS, device=logits.device), targets.counts[:, None]
        # A further copy matters only if the reference has so many, and an extract could have more.
        open_ = (held <= counts) & (held < inputs.ngrams.totals[:, None])
        presence = F.binary_cross_entropy_with_logits(
            logits, (held < counts).float(), open_.float(), reduction="sum"
        )
        length = (log_lengths - targets.lengths.log1p()).square().sum()
        return presence + _LENGTH_WEIGHT * length


class LongTransPlus(LongTransExtr):
    version = 2
    Settings = LongTransPlusSettings
    Network = LongTransPlusNetwork
    needs = ("subwords",)
    greedy = True
    fidelity = "ours"
    differences = (
        "Not in the paper: it predicts the reference's n-grams, and its own summary length"
    )
    scales: ClassVar = {
        "small": {
            **{"encoder": SMALL_ENCODER, "chunk": 128, "ffn": 512, "dropout": 0.0, "batch": 8},
            **{"steps": 1000, "epochs": 2, "rate": 5e-4, "warmup_steps": 40, "head_rate": 2e-3},
            **{"units": 48, "buckets": 2**15, "validate_every": 250, "validation_documents": 400},
        },
        "demo": {
            **{"encoder": SMALL_ENCODER, "chunk": 128, "ffn": 256, "dropout": 0.0, "batch": 4},
            **{"steps": 24, "epochs": 3, "rate": 5e-4, "warmup_steps": 2, "head_rate": 5e-3},
            **{"units": 48, "buckets": 2**15, "validate_every": 8, "validation_documents": 32},
        },
    }

    def encoder_changes(self) -> dict[str, Any]:
        most = self.settings.max_tokens
        return super().encoder_changes() | {"max_tokens": min(most, self.settings.chunk or most)}

    def build(self, blank: bool) -> Any:
        network: Any = super().build(blank)
        if self.settings.chunk:
            network.aligner = Aligner(self.vocabulary.tokenizer)
        return network

    @classmethod
    def for_length(cls, sentences: int) -> dict[str, Any]:
        """It ends a summary itself, so its `sentences` is only a generous cap."""
        return {"label_sentences": sentences, "sentences": min(2 * sentences + 2, LONGEST)}
