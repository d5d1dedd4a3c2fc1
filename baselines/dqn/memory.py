"""The replay memory, kept in buffers so that a snapshot holds it.

Shapes: d documents, e episodes on each, of m actions.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.dqn.settings import DQNSettings
from harness.core.tokens import Tokens, offsets_of
from harness.models.words.layout import Text
from harness.training.hardware import map_tensors


class Experience(NamedTuple):
    text: Text
    actions: Tensor  # (d, e, m), -1 once a document has no sentence left
    gains: Tensor  # (d, e, m)


class ReplayMemory(nn.Module):
    """Documents with their episodes, on a ring of shelves, one for each step.

    A step reads only the shelves of earlier steps, and a document keeps its slot on the step's own,
    so a step that is tried again leaves the same memory.
    """

    ids: Tensor
    lengths: Tensor
    actions: Tensor
    gains: Tensor

    def __init__(self, settings: DQNSettings) -> None:
        super().__init__()
        self.batch, self.shelves = settings.batch, settings.memory_steps + 1
        slots = self.batch * self.shelves
        sentences = slots, settings.max_sentences
        episodes = slots, settings.episodes, settings.label_sentences
        ids = torch.zeros(*sentences, settings.max_words + 1, dtype=torch.int32)
        self.register_buffer("ids", ids)
        self.register_buffer("lengths", torch.zeros(sentences, dtype=torch.int64))
        self.register_buffer("actions", torch.zeros(episodes, dtype=torch.int64))
        self.register_buffer("gains", torch.zeros(episodes))
        self.open_shelf(0)

    def open_shelf(self, step: int) -> None:
        self._first = step % self.shelves * self.batch
        self._slots: dict[str, int] = {}
        self.lengths[self._first : self._first + self.batch] = 0

    def store(self, names: list[str], experience: Experience) -> None:
        text = experience.text
        taken = [self._slots.setdefault(name, self._first + len(self._slots)) for name in names]
        lengths = (text.words.places[text.words.lasts] + 1).split(text.counts)
        words = torch.stack([each.sum() for each in lengths]).tolist()
        places = torch.arange(self.ids.shape[2], device=self.ids.device)
        for slot, own, ids, actions, gains in zip(
            taken, lengths, text.ids.int().split(words), *experience[1:], strict=True
        ):
            self.lengths[slot] = F.pad(own, (0, self.lengths.shape[1] - len(own)))
            self.ids[slot].masked_scatter_(places < self.lengths[slot, :, None], ids)
            self.actions[slot], self.gains[slot] = actions, gains

    def recall(self, draws: np.ndarray) -> Experience | None:
        """A document for each number from 0 to 1, or None if no earlier step has left any."""
        filled = self.lengths[:, 0].cpu().numpy() > 0
        filled[self._first : self._first + self.batch] = False
        if not filled.any():
            return None
        picked = np.flatnonzero(filled)[(draws * filled.sum()).astype(int)]
        slots = torch.from_numpy(picked).to(self.ids.device)
        ids, lengths = self.ids[slots].cpu().numpy(), self.lengths[slots].cpu().numpy()
        tokens = Tokens(
            ids[np.arange(ids.shape[2]) < lengths[..., None]],
            offsets_of(lengths[lengths > 0]),
            offsets_of((lengths > 0).sum(1)),
        )
        text = map_tensors(Text.of(tokens), lambda tensor: tensor.to(slots.device))
        return Experience(text, self.actions[slots], self.gains[slots])
