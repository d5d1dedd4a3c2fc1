"""A pretrained encoder's state for every token of many short texts, with no training."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from harness.models.encoder import Packed, PackedEncoder, pack
from harness.training.batching import prefetched, within_budget
from harness.training.hardware import Hardware

_CPU_TOKENS = 2048  # more would leave the processor's cache


def token_states(
    encoder: PackedEncoder, hardware: Hardware, texts: Sequence[np.ndarray]
) -> Iterator[tuple[int, Tensor]]:
    """Each text's number and its (tokens, width) states, the longest first."""

    def packed(group: list[int]) -> Packed:
        own = [texts[number] for number in group]
        return hardware.move(pack(own, [np.arange(len(each)) for each in own], encoder.config))

    budget = hardware.token_budget if hardware.cuda else min(hardware.token_budget, _CPU_TOKENS)
    groups = within_budget(np.array([*map(len, texts)]), budget)
    batches = prefetched(packed, groups, hardware.has_spare_core)
    for group, batch in zip(groups, batches, strict=True):
        with torch.no_grad(), hardware.autocast():
            states = encoder(batch).float()
        yield from zip(group, states.split(batch.lengths), strict=True)


def between_marks(ids: Sequence[int] | np.ndarray, marks: dict[str, int], most: int) -> np.ndarray:
    """CLS, as much of the text as `most` tokens leave room for, and SEP."""
    return np.concatenate([[marks["cls"]], ids[: most - 2], [marks["sep"]]]).astype(np.int64)
