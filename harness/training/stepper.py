"""One optimizer step: accumulate over forward passes that fit the token budget, clip, update."""

import logging
from collections import defaultdict
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.core.documents import Documents
from harness.core.processes import rank, world_size
from harness.training import ranks
from harness.training.batching import within_budget
from harness.training.hardware import Hardware
from harness.training.network import Network
from harness.training.schedule import Phase

log = logging.getLogger(__name__)


class Step(NamedTuple):
    """A step's documents, with this rank's share collated and on its way to the device."""

    number: int
    phase: Phase
    documents: Documents
    tokens: int
    budget: int
    passes: list[Any]
    weight: float  # of each pass's loss


class _Objective(nn.Module):
    """DDP sees only what goes through `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Any) -> Tensor:
        return self.network.loss(batch)


class Stepper:
    def __init__(
        self, network: Network, hardware: Hardware, seed: int, divides: bool = True
    ) -> None:
        """If it `divides`, a step that runs out of memory is taken in smaller passes."""
        self.divides = divides and world_size() == 1  # other ranks would wait for ever
        self.network = network
        self.hardware = hardware
        self.seed = seed
        self.token_budget = hardware.token_budget
        self._phase: Phase | None = None

    def enter(self, phase: Phase, step: int) -> None:
        """Each phase has an optimizer of its own, over what is trainable in it."""
        self.network.train()
        self.network.before_step(phase, step)
        if phase == self._phase:
            return
        self._phase = phase
        self._trainable = [p for p in self.network.parameters() if p.requires_grad]
        parts = self.network.rate_factors(phase)
        factors = {p: factor for part, factor in parts.items() for p in part.parameters()}
        alike = defaultdict(list)
        for p in self._trainable:
            decay = self.network.settings.weight_decay if p.ndim > 1 else 0.0
            alike[decay, factors.get(p, 1)].append(p)
        groups = [
            {"params": params, "weight_decay": decay, "rate_factor": factor}
            for (decay, factor), params in alike.items()
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self._objective = ranks.replicated(_Objective(self.network))

    def collate(self, number: int, phase: Phase, documents: Documents) -> Step:
        tokens, budget = self.network.tokens(documents), self.token_budget
        mine = np.argsort(-tokens, kind="stable")[rank() :: world_size()]
        weight = world_size() / len(documents)
        if not len(mine):  # a rank with no documents must still take part in the averaging
            mine, weight = np.zeros(1, int), 0.0
        rng = np.random.default_rng([self.seed, number, rank()])
        passes = [
            self.network.collate_training(documents.take(mine[group]), phase.name, rng)
            for group in within_budget(tokens[mine], budget)
        ]
        moved = self.hardware.move(passes)
        return Step(number, phase, documents, int(tokens.sum()), budget, moved, weight)

    def take(self, step: Step) -> Tensor:
        """The mean loss of a document, left on the device; NaN if a gradient is not finite."""
        self.enter(step.phase, step.number)
        while True:
            if step.budget != self.token_budget:
                step = self.collate(step.number, step.phase, step.documents)
            try:
                loss = self._accumulate(step)
                break
            except torch.OutOfMemoryError:
                if not self.divides or len(step.passes) == len(step.documents):
                    raise
                self.token_budget = min(self.token_budget, step.tokens) // 2
                log.warning("Out of memory: the token budget is now %d", self.token_budget)
        norm = nn.utils.clip_grad_norm_(self._trainable, self.network.settings.clip, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = group["rate_factor"] * step.phase.rate(step.number)
        self.optimizer.step()
        return loss + 0 * norm

    def _accumulate(self, step: Step) -> Tensor:
        # Randomness is a function of the step, so a resumed training needs no stored state.
        torch.manual_seed(
            np.random.SeedSequence([self.seed, step.number, rank()]).generate_state(1)[0]
        )
        self.network.zero_grad()
        total = torch.zeros((), device=self.hardware.place)
        for index, batch in enumerate(step.passes, 1):
            defer = index < len(step.passes) and world_size() > 1
            with self._objective.no_sync() if defer else nullcontext():  # type: ignore[operator]
                with self.hardware.autocast():
                    loss = self._objective(batch) * step.weight
                loss.backward()
            total += loss.detach()
        return total / world_size()
