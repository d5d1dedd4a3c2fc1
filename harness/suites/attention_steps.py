"""Table 6's measurement: real training steps of Long-Trans-Extr in one attention mode."""

from itertools import cycle

import numpy as np
import pyarrow as pa

from harness.core.documents import Documents
from harness.core.tokens import Tokens
from harness.measure.meter import Meter
from harness.models.encoder import LibraryEncoder
from harness.models.long_trans_extr import LongTransExtrNetwork
from harness.store.records import AttentionCost, AttentionMode
from harness.suites.attention import EPOCH_DOCUMENTS
from harness.training.batching import rows_of_step
from harness.training.estimate import timed_step
from harness.training.hardware import Hardware
from harness.training.schedule import Phase
from harness.training.stepper import Stepper

_TOKENS_A_STEP = {"cpu": 4_096, "cuda": 32_768}
_WARM_UP_STEPS = {"cpu": 1, "cuda": 3}


def measure_attention(
    network: LongTransExtrNetwork,
    hardware: Hardware,
    corpus: Documents,
    mode: AttentionMode,
    length: int | None,
    steps: int,
) -> AttentionCost:
    """Each step is one forward pass, a backward pass and an update, with the encoder training."""
    if mode == "library":
        network.pretrained = LibraryEncoder(network.pretrained)
    sample = corpus.take(rows_of_step(0, min(len(corpus), 1000), len(corpus), seed=0))
    mean_tokens = network.tokens(sample).mean()
    count = max(1, round(_TOKENS_A_STEP[hardware.device] / (length or mean_tokens)))
    warm_up = _WARM_UP_STEPS[hardware.device]
    batches = [sample.take(rows_of_step(n, count, len(sample), 0)) for n in range(warm_up + steps)]
    if length:
        batches = [documents_of_length(batch, length) for batch in batches]

    stepper = Stepper(network.to(hardware.device), hardware, seed=0)
    stepper.token_budget = whole = max(int(network.tokens(batch).sum()) for batch in batches)
    phase = Phase("main", 0, len(batches), network.settings.rate, 0, "none", validated=False)
    for number in range(warm_up):
        timed_step(stepper, number, phase, batches[number])
    with Meter(hardware.cuda) as meter:
        seconds = [timed_step(stepper, n, phase, batches[n]) for n in range(warm_up, len(batches))]
        cost = meter.read(count * steps)
    if stepper.token_budget != whole:
        raise MemoryError("the micro-batch that all modes share does not fit in GPU memory")
    tokens = sum(int(network.tokens(batch).sum()) for batch in batches[warm_up:])
    epoch_seconds = EPOCH_DOCUMENTS * mean_tokens * sum(seconds) / tokens
    return AttentionCost(
        mode=mode,
        length=length,
        documents=count,
        tokens=tokens // steps,
        step_seconds=seconds,
        hours_per_epoch=None if length else epoch_seconds / 3600,
        cost=cost,
    )


def documents_of_length(documents: Documents, length: int) -> Documents:
    """As many documents, of their sentences run together to `length` tokens, CLS included."""
    sentences = cycle([sentence for document in documents.subwords for sentence in document])
    made: list[list[np.ndarray]] = []
    for _ in range(len(documents)):
        made.append([])
        room = length
        while room:
            made[-1].append(next(sentences)[: room - 1])
            room -= len(made[-1][-1]) + 1
    columns = {
        "sentences": [[""] * len(document) for document in made],
        "subwords": Tokens.from_lists([[s.tolist() for s in each] for each in made]).to_arrow(),
        "oracle": [[0]] * len(made),
    }
    return Documents(pa.table(columns))
