"""A training's phases, rates and validations, all counted in steps."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from harness.training.settings import TrainingSettings


class Opening(NamedTuple):
    """A phase before the main one: a frozen encoder, pretraining, a supervised start."""

    name: str
    steps: int
    rate: float
    validated: bool = True  # False where the network cannot score sentences yet


@dataclass(frozen=True)
class Phase:
    name: str
    start: int
    steps: int
    peak_rate: float
    warmup: int
    decay: str
    validated: bool

    @property
    def end(self) -> int:
        return self.start + self.steps

    def rate(self, step: int) -> float:
        """For the step that follows `step` finished ones."""
        taken = step - self.start + 1
        if taken <= self.warmup:
            return self.peak_rate * taken / self.warmup
        if self.decay == "linear":
            return self.peak_rate * (self.steps - taken + 1) / (self.steps - self.warmup)
        if self.decay == "inverse-root":
            return self.peak_rate * math.sqrt(max(self.warmup, 1) / taken)
        return self.peak_rate


class Schedule:
    """A short training keeps the proportions of the planned one, so that every phase runs."""

    def __init__(self, settings: TrainingSettings, opening: Opening | None, documents: int) -> None:
        self.batch = min(settings.batch, documents)
        allowed = max(2, math.ceil(settings.epochs * documents / self.batch))
        self.steps = min(allowed, settings.steps or allowed)
        self.limit = "step limit" if self.steps == settings.steps else "epoch limit"
        planned = settings.steps or allowed
        if opening and opening.steps >= planned:
            planned = 2 * opening.steps

        def shrink(steps: int) -> int:
            return max(steps * self.steps // planned, min(steps, 1))

        def phase(name: str, start: int, end: int, rate: float, validated: bool) -> Phase:
            warmup = min(shrink(settings.warmup_steps), (end - start) // 2)
            return Phase(name, start, end - start, rate, warmup, settings.decay, validated)

        turn = shrink(opening.steps) if opening else 0
        self.phases = [phase("main", turn, self.steps, settings.rate, True)]
        if opening and turn:
            self.phases.insert(0, phase(opening.name, 0, turn, opening.rate, opening.validated))
        self._validate_every = shrink(settings.validate_every)

    def phase_of(self, step: int) -> Phase:
        """That of the step that follows `step` finished ones."""
        return next(phase for phase in self.phases if step < phase.end)

    def pauses_after(self, step: int) -> bool:
        """Whether to validate and save once `step` steps are finished."""
        return step % self._validate_every == 0 or any(step == p.end for p in self.phases)
