"""Table 6's measurement: real training steps of Long-Trans-Extr in one attention mode."""

from itertools import cycle

import numpy as np
import pyarrow as pa
import torch

from harness.core.documents import Documents
from harness.core.tokens import Tokens
from harness.measure.cost import Cost
from harness.measure.meter import Meter
from harness.models.encoder import EncoderConfig, LibraryEncoder
from harness.models.long_trans_extr import LongTransExtrNetwork
from harness.store.records import AttentionCost, AttentionMode
from harness.suites.attention import EPOCH_DOCUMENTS
from harness.training.batching import rows_of_step
from harness.training.estimate import timed_step
from harness.training.hardware import Hardware
from harness.training.schedule import Phase
from harness.training.stepper import Stepper

_WARM_UP_STEPS = {"cpu": 1, "cuda": 3}
_FEWEST_TOKENS, _MOST_TOKENS = 4_096, 32_768
# The library's, which is the hungriest, in bf16: for each token, layer and unit of width.
LIBRARY_BYTES = 150
_BYTES_OF_A_WEIGHT = 16  # with its gradient and AdamW's two moments
_USABLE_SHARE = 0.88


def tokens_a_step(config: EncoderConfig, precision: str, memory: int) -> int:
    """As many as every mode should hold in a GPU's `memory` bytes."""
    layer = 7 * config.width**2 + 2 * config.width * config.ffn
    weights = config.vocabulary * config.width + config.layers * layer
    room = _USABLE_SHARE * memory - _BYTES_OF_A_WEIGHT * weights
    each = LIBRARY_BYTES * config.layers * config.width * (1 if precision == "bf16" else 2)
    return int(
        np.clip(room // each // _FEWEST_TOKENS * _FEWEST_TOKENS, _FEWEST_TOKENS, _MOST_TOKENS)
    )


def sorted_batches(tokens: np.ndarray, window: int, budget: int, count: int) -> list[np.ndarray]:
    """Documents of like length, which fit the budget even as the library pads them.

    The batches stand at even shares of the tokens, so they are a fair sample of an epoch.
    """
    order = np.argsort(-tokens, kind="stable")
    shares = np.cumsum(tokens[order]) / tokens.sum()
    firsts = np.searchsorted(shares, (np.arange(count) + 0.5) / count)
    sizes = np.maximum(budget // (-(-tokens[order[firsts]] // window) * window), 1)
    return [order[first : first + size] for first, size in zip(firsts, sizes, strict=True)]


def measure_attention(
    network: LongTransExtrNetwork,
    hardware: Hardware,
    corpus: Documents,
    mode: AttentionMode,
    length: int | None,
    steps: int,
) -> AttentionCost:
    """Each step is one forward pass, a backward pass and an update, with the encoder training."""
    config, budget = network.pretrained.config, _FEWEST_TOKENS
    if hardware.cuda:
        memory = hardware.cuda.get_device_properties(hardware.place).total_memory
        budget = tokens_a_step(config, hardware.precision, memory)
    if mode == "library":
        network.pretrained = LibraryEncoder(network.pretrained)
    sample = corpus.take(rows_of_step(0, min(len(corpus), 1000), len(corpus), seed=0))
    tokens = network.tokens(sample)
    if length:
        count = max(1, budget // length)
        rows = (rows_of_step(step, count, len(sample), 0) for step in range(steps))
        batches = [documents_of_length(sample.take(each), length) for each in rows]
    else:
        batches = [*map(sample.take, sorted_batches(tokens, max(config.windows), budget, steps))]
    try:
        seconds, cost = _timed(network, hardware, batches)
    except torch.OutOfMemoryError:
        reason = f"a step of {budget:,} tokens does not fit in the GPU's memory"
        return AttentionCost(mode=mode, length=length, status="too large", reason=reason)
    timed_tokens = sum(int(network.tokens(batch).sum()) for batch in batches)
    epoch_seconds = EPOCH_DOCUMENTS * tokens.mean() * sum(seconds) / timed_tokens
    return AttentionCost(
        mode=mode,
        length=length,
        documents=round(cost.documents / steps),
        tokens=timed_tokens // steps,
        step_seconds=seconds,
        hours_per_epoch=None if length else epoch_seconds / 3600,
        cost=cost,
    )


def _timed(
    network: LongTransExtrNetwork, hardware: Hardware, batches: list[Documents]
) -> tuple[list[float], Cost]:
    stepper = Stepper(network.to(hardware.place), hardware, seed=0, divides=False)
    stepper.token_budget = max(int(network.tokens(batch).sum()) for batch in batches)
    phase = Phase("main", 0, len(batches), network.settings.rate, 0, "none", validated=False)
    # The longest, the shortest and one between, so that every variant is compiled by then.
    for batch in (batches[0], batches[-1], batches[len(batches) // 2])[
        : _WARM_UP_STEPS[hardware.device]
    ]:
        timed_step(stepper, 0, phase, batch)
    with Meter(hardware.cuda) as meter:
        seconds = [timed_step(stepper, n, phase, batch) for n, batch in enumerate(batches)]
        return seconds, meter.read(sum(map(len, batches)))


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
