"""What a training will cost, from a few timed steps of each phase."""

import time
from statistics import median

from harness.core.documents import Documents
from harness.core.system import Fit, Timing
from harness.training.batching import rows_of_step, step_rows
from harness.training.hardware import Hardware
from harness.training.inference import predict
from harness.training.network import Network
from harness.training.schedule import Phase, Schedule
from harness.training.stepper import Stepper

_STEPS = 4  # the first of them warms up
_SCORED = 32


def timed_step(stepper: Stepper, number: int, phase: Phase, documents: Documents) -> float:
    step = stepper.collate(number, phase, documents)
    start = time.perf_counter()
    stepper.take(step).item()  # reading the loss waits for the device
    return time.perf_counter() - start


def estimate(network: Network, hardware: Hardware, job: Fit, seed: int) -> Timing:
    schedule = Schedule(network.settings, network.opening(), len(job.train))
    stepper = Stepper(network.to(hardware.place), hardware, seed)
    rows_of = step_rows(job, schedule, network.settings.balanced, seed)
    seconds = 0.0
    for phase in schedule.phases:
        numbers = range(phase.start, min(phase.start + _STEPS, phase.end))
        times = [timed_step(stepper, n, phase, job.train.take(rows_of(n))) for n in numbers]
        seconds += median(times[1:] or times) * phase.steps
    scored = job.train.take(rows_of_step(0, min(_SCORED, len(job.train)), len(job.train), seed))
    for _ in range(2):
        start = time.perf_counter()
        predict(network, hardware, scored, 3, stepper.token_budget)
        scoring = (time.perf_counter() - start) / len(scored)
    validations = sum(map(schedule.pauses_after, range(1, schedule.steps + 1)))
    validated = min(
        len(job.validation), network.settings.validation_documents or len(job.validation)
    )
    size = sum(tensor.nbytes for tensor in network.state_dict().values())
    return Timing(seconds + validations * validated * scoring, scoring, size)
