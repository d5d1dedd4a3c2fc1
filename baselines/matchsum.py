"""MatchSum (Zhong et al. 2020): of an extractor's candidates, the nearest to the article.

Shapes: d documents of at most c candidates.
"""

import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from harness.baselines.bertsumext import BertSumExt
from harness.core.documents import Documents
from harness.core.settings import EXECUTION
from harness.core.system import Fit, Scores, Timing, scores_from_picks
from harness.data.vocabulary import Vocabulary
from harness.metrics import rouge
from harness.models.embedding import between_marks
from harness.models.encoder import Packed, pack
from harness.models.layers import sentence_grid
from harness.models.pretrained import EncoderSystem
from harness.models.settings import SMALL_ENCODER, EncoderSettings
from harness.store.checkpoint import restored
from harness.store.records import Training
from harness.training.network import Network

_EXTRACTOR = "extractor"  # its folder within the checkpoint


class MatchSumSettings(EncoderSettings):
    encoder: str = "FacebookAI/roberta-base"
    batch: int = Field(32, ge=1)
    epochs: float = Field(2.0, gt=0)
    rate: float = Field(2e-5, gt=0)
    warmup_steps: int = Field(10_000, ge=0)
    decay: Literal["none", "linear", "inverse-root"] = "inverse-root"
    weight_decay: float = Field(0.0, ge=0)
    validate_every: int = Field(1000, ge=1)
    max_tokens: int = Field(512, ge=16, le=16_384)
    """The tokens of the article that are read, and at most those of a candidate."""
    shortlist: int = Field(5, ge=1, le=10)
    """Candidates are made of so many of the extractor's best, or of one more than a summary has."""
    rank_margin: float = Field(0.01, ge=0)
    """For each place that a candidate ranks above another, how much nearer it must be."""


def candidates_of(shortlist: list[int], most: int) -> list[tuple[int, ...]]:
    """Those of `most` sentences and of one fewer, each with the extractor's best first."""
    sizes = dict.fromkeys(min(size, len(shortlist)) for size in (most, most - 1) if size)
    return [each for size in sizes for each in combinations(shortlist, size)]


def ranking_loss(cosines: Tensor, gold: Tensor, ranks: Tensor, margin: float) -> Tensor:
    """Equations 7 to 9, summed over documents. `ranks` (d, c) count from 0, with -1 for padding."""
    present = ranks >= 0
    counts = present.sum(1)
    behind_gold = ((cosines - gold[:, None]).relu() * present).sum(1) / counts
    gaps = ranks[:, None, :] - ranks[:, :, None]  # (d, better, worse)
    is_pair = (gaps > 0) & present[:, :, None]
    hinges = (cosines[:, None, :] - cosines[:, :, None] + margin * gaps).relu()
    # The pairs of each gap are averaged, as in the authors' training.
    pairs_of_gap = (counts[:, None, None] - gaps).clamp(min=1)
    return behind_gold.sum() + (hinges * is_pair / pairs_of_gap).sum()


class Matches(NamedTuple):
    packed: Packed  # the articles, their candidates, and in training their references
    grid: Tensor  # (d, c): each candidate's place among the candidates, or -1
    candidates: list[list[tuple[int, ...]]]


class MatchSumNetwork(Network):
    """Its documents have the column "shortlist"."""

    vocabulary: Vocabulary

    @property
    def reach(self) -> int:
        return self.pretrained.config.max_tokens

    def tokens(self, documents: Documents) -> np.ndarray:
        totals = np.minimum(documents.subwords.document_lengths + 2, self.reach)
        pairs = zip(documents.subwords, self._candidates(documents), strict=True)
        for row, (sentences, own) in enumerate(pairs):
            lengths = (2 + sum(len(sentences[index]) for index in each) for each in own)
            totals[row] += sum(min(length, self.reach) for length in lengths)
        return totals

    def truncated(self, documents: Documents) -> np.ndarray:
        return documents.subwords.document_lengths + 2 > self.reach

    def _candidates(self, documents: Documents) -> list[list[tuple[int, ...]]]:
        shortlists = documents.table["shortlist"].to_pylist()
        return [candidates_of(each, self.settings.label_sentences) for each in shortlists]

    def collate(self, documents: Documents, references: Any = ()) -> Matches:
        articles, candidates = [*documents.subwords], self._candidates(documents)
        extracts = [
            [sentences[index] for index in sorted(each)]
            for sentences, own in zip(articles, candidates, strict=True)
            for each in own
        ]
        inputs = [
            between_marks(np.concatenate(sentences), self.special_ids, self.reach)
            for sentences in (*articles, *extracts, *references)
        ]
        packed = pack(inputs, [np.zeros(1, np.int64)] * len(inputs), self.pretrained.config)
        return Matches(packed, sentence_grid([*map(len, candidates)]), candidates)

    def forward(self, batch: Matches) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """Each article's cosine with its candidates (d, c), and with the last d texts."""
        count = len(batch.grid)
        vectors = F.normalize(self.pretrained(batch.packed).float())
        articles, others = vectors[:count], vectors[count:]
        # Not as a matrix product, which autocast would round more coarsely than the margin.
        return (others[batch.grid] * articles[:, None]).sum(2), (others[-count:] * articles).sum(1)

    def scores(self, batch: Matches, picks: int) -> Tensor:
        cosines = self(batch)[0].masked_fill(batch.grid < 0, -torch.inf).cpu().numpy()
        if np.isnan(cosines).any():  # the choice would hide it
            return torch.from_numpy(np.full((len(cosines), 1), np.nan))
        chosen = [own[best] for own, best in zip(batch.candidates, cosines.argmax(1), strict=True)]
        width = 1 + max(map(max, chosen))
        return torch.from_numpy(np.stack([scores_from_picks([*each], width) for each in chosen]))

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Matches, Tensor]:
        drawn = [each[rng.integers(len(each))] for each in documents.references]
        gold = Documents(pa.table({"sentences": drawn}))
        batch = self.collate(documents, self.vocabulary.attached(gold).subwords)
        extracts = np.full((*batch.grid.shape, self.settings.label_sentences), -1)
        for row, own in enumerate(batch.candidates):
            for place, each in enumerate(own):
                extracts[row, place, : len(each)] = sorted(each)
        scores = rouge.score_extracts(documents.words, documents.reference_words, extracts)
        # Padding scores 0 and comes last, so it ranks last.
        ranks = np.argsort(-scores[..., 2].mean(-1), kind="stable").argsort()
        return batch, torch.from_numpy(ranks).masked_fill(batch.grid < 0, -1)

    def loss(self, batch: tuple[Matches, Tensor]) -> Tensor:
        matches, ranks = batch
        cosines, gold = self(matches)
        return ranking_loss(cosines, gold, ranks, self.settings.rank_margin)


class MatchSum(EncoderSystem):
    Settings = MatchSumSettings
    Network = MatchSumNetwork
    needs = ("subwords",)
    builds_on = "bertsumext"
    sentence_encoder = "BERT"
    document_encoder = "Siamese encoder"
    fidelity = "adapted"
    differences = (
        "Candidates come from this run's bertsumext, whose training is no part of this one's "
        "cost; the gradients are clipped; no attention dropout; a candidate may be as long as "
        "the article's part that is read"
    )
    scales: ClassVar = {
        "small": {
            **{"encoder": SMALL_ENCODER, "batch": 8, "steps": 300, "rate": 3e-4},
            **{"warmup_steps": 30, "decay": "linear"},
            **{"validate_every": 100, "validation_documents": 200},
        },
        "demo": {
            **{"encoder": SMALL_ENCODER, "batch": 4, "steps": 8, "epochs": 3, "rate": 3e-4},
            **{"warmup_steps": 2, "validate_every": 4, "validation_documents": 32},
        },
    }
    extractor: BertSumExt | None = None

    def build(self, blank: bool) -> Any:
        network: Any = super().build(blank)
        network.vocabulary = self.vocabulary
        return network

    def fit(self, job: Fit) -> Training:
        assert job.base is not None
        self._restore_extractor(job.base)
        job, self.extractor = self._with_shortlists(job), None  # which frees its memory
        return super().fit(job)

    def store(self, job: Fit, weights: Path) -> None:
        assert job.base is not None
        super().store(job, weights)
        reports = shutil.ignore_patterns("README*", ".*")
        shutil.copytree(job.base, job.checkpoint / _EXTRACTOR, ignore=reports)

    def probe(self, job: Fit) -> Timing:
        """The extractor is not trained yet, so the first sentences stand in for its choice."""
        return super().probe(self._with_shortlists(job))

    def load(self, checkpoint: Path) -> None:
        super().load(checkpoint)
        self._restore_extractor(checkpoint / _EXTRACTOR)

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return super().score(self.shortlisted(documents), picks)

    def shortlisted(self, documents: Documents) -> Documents:
        count, shortlists = max(self.settings.shortlist, self.settings.label_sentences + 1), []
        for batch in documents.batches(500):
            scores: list[Scores] = [np.zeros(each) for each in batch.sentence_counts]
            if self.extractor:
                scores = self.extractor.score(self.extractor.vocabulary.attached(batch), count)
            for each in scores:
                best = np.argsort(-each, kind="stable")[:count]
                shortlists.append(best[np.isfinite(each[best])].tolist())
        return Documents(documents.table.append_column("shortlist", pa.array(shortlists)))

    def _with_shortlists(self, job: Fit) -> Fit:
        train, validation = map(self.shortlisted, (job.train, job.validation))
        return replace(job, train=train, validation=validation)

    def _restore_extractor(self, folder: Path) -> None:
        machine = self.settings.model_dump(include={*EXECUTION, "precision"})
        self.extractor = restored(BertSumExt, folder, **machine)
