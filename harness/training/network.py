"""What the trainer asks of a network. The defaults suit one that tags oracle sentences."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.training.schedule import Opening, Phase


class Network(nn.Module):
    """Methods that take `Documents` run on the host, in a thread beside the training."""

    shared: Path | None = None
    """A folder for work that other trainings of the same study can reuse."""

    def __init__(
        self, settings: Any, pretrained: Any = None, special_ids: dict[str, int] | None = None
    ) -> None:
        super().__init__()
        self.settings = settings
        self.pretrained = pretrained
        self.special_ids = special_ids or {}

    def opening(self) -> Opening | None:
        """The phase before "main", if there is one."""
        return None

    def before_step(self, phase: Phase, step: int) -> None:
        """Follow the schedule. What is trainable may change only where the phase does."""

    def rate_factors(self, phase: Phase) -> dict[nn.Module, float]:
        """The parts that learn at a multiple of the phase's rate."""
        return {}

    def tokens(self, documents: Documents) -> np.ndarray:
        """How many tokens it computes on for each document."""
        return documents.words.document_lengths

    def truncated(self, documents: Documents) -> np.ndarray:
        """For each document, whether some of it goes unread."""
        return np.zeros(len(documents), bool)

    def collate(self, documents: Documents) -> Any:
        """The input of `forward`: tensors, in any nest of tuples."""
        raise NotImplementedError

    def forward(self, batch: Any) -> Tensor:
        """Logits (documents, sentences), with -inf for padding and for unread sentences."""
        raise NotImplementedError

    def scores(self, batch: Any, picks: int) -> Tensor:
        """What selection sees, in the form of `forward`'s result."""
        return self(batch)

    def collate_training(self, documents: Documents, phase: str, rng: np.random.Generator) -> Any:
        """The input of `loss`."""
        return self.collate(documents), oracle_labels(documents)

    def loss(self, batch: Any) -> Tensor:
        """A sum over documents, so that a step does not depend on how it is divided."""
        inputs, labels = batch
        return sentence_losses(self(inputs), labels).sum()


def oracle_labels(documents: Documents) -> Tensor:
    """(documents, sentences), 1 for the oracle's."""
    labels = np.zeros((len(documents), documents.sentence_counts.max()), np.float32)
    for row, picks in zip(labels, documents.oracle, strict=True):
        row[picks] = 1
    return torch.from_numpy(labels)


def sentence_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy, which is 0 where a logit is -inf."""
    absent = logits == -torch.inf
    losses = F.binary_cross_entropy_with_logits(
        logits.float().masked_fill(absent, 0), labels[:, : logits.shape[1]], reduction="none"
    )
    return losses.masked_fill(absent, 0)
