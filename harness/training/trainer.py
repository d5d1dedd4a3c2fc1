"""The one trainer: steps, validation, early stopping and resuming, for every neural system."""

import logging
import math
import time
from collections import deque
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from harness.core.errors import Diverged, Stopped
from harness.core.metric import STANDARD
from harness.core.processes import rank, stop_requests, world_size
from harness.core.progress import Advance
from harness.core.settings import EXECUTION, SystemSettings
from harness.core.system import Fit
from harness.measure.meter import Meter, total_cost
from harness.metrics.evaluation import evaluate, standard_values
from harness.store.records import Training, Validation
from harness.training import ranks
from harness.training.batching import prefetched, step_rows
from harness.training.events import event_log
from harness.training.hardware import Hardware
from harness.training.inference import predict
from harness.training.network import Network
from harness.training.schedule import Phase, Schedule
from harness.training.snapshots import Snapshots, State
from harness.training.stepper import Step, Stepper

log = logging.getLogger(__name__)

_COLLAPSED_SPREAD = 0.1  # of a document's logits
_SAVE_SECONDS = 600  # when to save changes no result
_RECENT_LOSSES = 20  # readings, whose mean the progress line shows
_CHECK_STEPS = {"cpu": 1, "cuda": 25}  # reading the loss makes the host wait for the device


class Trainer:
    def __init__(self, network: Network, hardware: Hardware, job: Fit, seed: int) -> None:
        self.network, self.hardware, self.job, self.seed = network, hardware, job, seed
        self.settings = network.settings
        self.schedule = Schedule(self.settings, network.opening(), len(job.train))
        self.stepper = Stepper(network.to(hardware.place), hardware, seed)
        self.snapshots = Snapshots(job.snapshots)
        self.state = self.snapshots.latest() or State(token_budget=hardware.token_budget)
        self._resumed = self.state.model_copy()
        self._read_at, self._recent = self.state.step, deque[float](maxlen=_RECENT_LOSSES)
        order = np.random.default_rng(0).permutation(len(job.validation))
        sample = np.sort(order[: self.settings.validation_documents])
        self._validation = job.validation.take(sample[rank() :: world_size()])
        self._rows_of = step_rows(job, self.schedule, self.settings.balanced, seed)

    def run(self) -> tuple[Training, Path]:
        """The record of the training, and the folder of its best snapshot."""
        state = self.state
        if state.step:
            self.stepper.enter(self.schedule.phase_of(state.step - 1), state.step - 1)
            self.snapshots.restore(state, self.network, self.stepper.optimizer)
            log.info("Resuming from step %d", state.step)
        self._follow_execution()
        events = event_log(self.job.folder / "tensorboard", state.step + 1)
        with events as self._log, Meter(self.hardware.cuda) as meter, stop_requests() as stop:
            self._saved_at = time.monotonic()
            losses = torch.tensor(state.loss_sum, device=self.hardware.place)
            numbers = range(state.step, self.schedule.steps)
            for step in prefetched(self._collate, numbers, self.hardware.has_spare_core):
                if self._out_of_patience():
                    break
                losses += self.stepper.take(step)
                state.step += 1
                state.loss_steps += 1
                state.tokens += step.tokens
                note = self._note(step.phase)
                self.job.listener(Advance("training", state.step, self.schedule.steps, note))
                stopping = stop.is_set() and rank() == 0
                self._after_step(step.phase, losses, meter, stopping)
                if stopping:
                    raise Stopped
            return self._record(), self.snapshots.best(state)

    def _note(self, phase: Phase) -> str:
        parts = [phase.name, f"loss {fmean(self._recent):.4g}"] if self._recent else [phase.name]
        parts += [f"validation R-1 {each.rouge1:.2f}" for each in self.state.validations[-1:]]
        return ", ".join(parts)

    def _follow_execution(self) -> None:
        """A budget that the training lowered stands, unless the user has since set another."""
        state, asked = self.state, self.settings.model_dump(include=EXECUTION)
        changes = {name: v for name, v in asked.items() if state.execution.get(name, v) != v}
        state.resumed_with += [f"{name}={v} from step {state.step}" for name, v in changes.items()]
        state.execution = asked
        if not changes.keys() & {"token_budget", "device"}:
            self.stepper.token_budget = state.token_budget

    def _collate(self, number: int) -> Step:
        documents = self.job.train.take(self._rows_of(number))
        return self.stepper.collate(number, self.schedule.phase_of(number), documents)

    def _after_step(self, phase: Phase, losses: torch.Tensor, meter: Meter, stopping: bool) -> None:
        state = self.state
        pausing = self.schedule.pauses_after(state.step)
        saving = pausing or stopping or time.monotonic() - self._saved_at > _SAVE_SECONDS
        if saving or state.step % _CHECK_STEPS[self.hardware.device] == 0:
            before, state.loss_sum = state.loss_sum, losses.item()
            self._recent.append((state.loss_sum - before) / (state.step - self._read_at))
            self._read_at = state.step
            self._log(state.step, {"loss": self._recent[-1]})
            if not math.isfinite(state.loss_sum):
                raise Diverged(
                    f"The loss or a gradient became NaN or infinite by step {state.step}, in the "
                    f"{phase.name} phase. Lower that phase's learning rate."
                )
        if pausing:
            loss = ranks.summed(losses).item() / state.loss_steps
            losses.zero_()
            state.loss_sum = state.loss_steps = 0
            if phase.validated:
                state.validations.append(self._validate(phase, loss))
                log.info("%s", state.validations[-1])
                scores = state.validations[-1].model_dump(include={*STANDARD})
                self._log(state.step, {f"validation/{k}": value for k, value in scores.items()})
        if saving:
            self._save(meter)
        if pausing and phase.validated:
            self.job.listener(state.validations[-1])

    def _validate(self, phase: Phase, loss: float) -> Validation:
        # A fixed rule, so that variants which differ only in selection share the training.
        rule = SystemSettings(sentences=self.settings.label_sentences)
        sums = np.zeros(len(STANDARD) + 2)
        for documents in self._validation.batches(500):
            scores = predict(
                self.network, self.hardware, documents, rule.count, self.stepper.token_budget
            )
            if any(np.isnan(each).any() for each in scores):
                raise Diverged(
                    f"Scores became NaN by step {self.state.step}. Lower the learning rate."
                )
            f1 = standard_values(evaluate(scores, documents, rule, self.job.profile))
            spread = sum(map(_spread, scores))
            sums += [*f1.sum(0), spread, len(documents)]
        *totals, count = ranks.summed(torch.tensor(sums, device=self.hardware.place)).tolist()
        means = {
            name: total / count
            for name, total in zip((*STANDARD, "score_spread"), totals, strict=True)
        }
        return Validation(step=self.state.step, phase=phase.name, loss=loss, **means)

    def _out_of_patience(self) -> bool:
        best = self.state.best
        since = max(best.step if best else 0, self.schedule.phases[-1].start)
        return sum(each.step > since for each in self.state.validations) >= self.settings.patience

    def _save(self, meter: Meter) -> None:
        state, earlier = self.state, self._resumed
        cost = meter.read((state.step - earlier.step) * self.schedule.batch)
        state.cost = total_cost([earlier.cost, cost]) if earlier.cost else cost
        state.token_budget = self.stepper.token_budget
        state.backend = getattr(self.network.pretrained, "backend", "")
        if rank() == 0:
            self.snapshots.save(state, self.network, self.stepper.optimizer)
        self._saved_at = time.monotonic()

    def _record(self) -> Training:
        state, best = self.state, self.state.best
        assert best is not None and state.cost is not None
        early = state.step < self.schedule.steps
        return Training(
            corpus=self.job.corpus,
            documents=len(self.job.train),
            steps=state.step,
            phase_steps={p.name: min(p.end, state.step) - p.start for p in self.schedule.phases},
            tokens=state.tokens,
            best_step=best.step,
            ended_by=f"no gain in {self.settings.patience} validations"
            if early
            else self.schedule.limit,
            collapsed=best.score_spread < _COLLAPSED_SPREAD,
            precision=self.hardware.precision,
            backend=state.backend,
            token_budget=state.token_budget,
            resumed_from_step=self._resumed.step,
            resumed_with=state.resumed_with,
            validations=state.validations,
            cost=state.cost,
        )


def _spread(scores: np.ndarray) -> float:
    """A single pick shows no collapse."""
    finite = scores[np.isfinite(scores)]
    return finite.std() if len(finite) > 1 else 1.0
