"""Documents as the rows of one matrix, with no padding, and which rows each row sees.

The local tokens of all documents come first, then their global tokens, both in document order.
What a token sees is then two runs of rows: some local tokens, and its document's global ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.pattern import FEW_HEADS, TILE, Pattern, make_pattern


class Packed(NamedTuple):
    tokens: Tensor  # (rows,)
    positions: Tensor  # (rows,), from 0 in each document
    segments: Tensor  # (rows,)
    documents: Tensor  # (rows,)
    marks: Tensor  # (marks,), the rows wanted
    lengths: tuple[int, ...]
    local_rows: int
    local: tuple[Pattern, ...]  # of the local rows, one for each of `inner_windows`
    global_: Pattern  # of the global rows
    last: Pattern  # of the marks, in the last layer

    @property
    def wanted(self) -> Tensor | None:
        """The marks, unless they are all the rows, which then stand in document order."""
        return None if len(self.marks) == len(self.tokens) else self.marks


def inner_windows(config: EncoderConfig) -> list[int]:
    """The distinct windows of the layers before the last."""
    return sorted(set(config.windows[:-1]))


def pack(
    documents: Sequence[np.ndarray],
    marks: Sequence[np.ndarray],
    config: EncoderConfig,
    segments: Sequence[np.ndarray] | None = None,
) -> Packed:
    """Do all of a batch's host work. `marks` are each document's CLS positions, ascending."""
    _check(documents, marks, config, segments)
    lengths = np.array([len(document) for document in documents])
    starts = np.cumsum(lengths) - lengths
    document = np.repeat(np.arange(len(lengths)), lengths)
    start, end = starts[document], (starts + lengths)[document]
    token = np.arange(len(document))
    marked = _join(marks) + np.repeat(starts, [len(each) for each in marks])

    is_global = np.full(len(token), config.attention == "all-global")
    is_global[marked] = config.has_global_tokens
    local, global_ = token[~is_global], token[is_global]
    order = np.concatenate([local, global_])
    locals_before = np.concatenate([[0], np.cumsum(~is_global)])
    globals_before = np.concatenate([[0], np.cumsum(is_global)])

    tile = TILE if config.heads > FEW_HEADS else 2 * TILE

    def pattern(queries: np.ndarray, window: int | None) -> Pattern:
        first, last = start[queries], end[queries]
        their_globals = len(local) + globals_before[first], len(local) + globals_before[last]
        if window and config.attention != "dense" and not config.library:
            first = np.maximum(first, queries - window // 2)
            last = np.minimum(last, queries + window // 2 + 1)
        spans = np.stack([locals_before[first], locals_before[last], *their_globals])
        return make_pattern(spans, document[queries], len(token), tile)

    ids = np.zeros_like(token) if segments is None else _join(segments)
    return Packed(
        tokens=torch.from_numpy(_join(documents)[order]),
        positions=torch.from_numpy((token - start)[order]),
        segments=torch.from_numpy(ids[order]),
        documents=torch.from_numpy(document[order]),
        marks=torch.from_numpy(np.argsort(order, kind="stable")[marked]),
        lengths=tuple(lengths.tolist()),
        local_rows=len(local),
        local=tuple(pattern(local, window) for window in inner_windows(config)),
        global_=pattern(global_, None),
        last=pattern(marked, None if config.has_global_tokens else config.windows[-1]),
    )


def _join(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(arrays).astype(np.int64)


def _check(
    documents: Sequence[np.ndarray],
    marks: Sequence[np.ndarray],
    config: EncoderConfig,
    segments: Sequence[np.ndarray] | None,
) -> None:
    """On a GPU, an index out of range would end the process with no word of the cause."""
    if not len(documents) or len(documents) != len(marks):
        raise ValueError("Give at least one document, and marks for each.")
    lengths, counts = (np.array([*map(len, each)]) for each in (documents, marks))
    if lengths.max() > config.max_tokens:
        raise ValueError(f"A document has {lengths.max()} tokens; cut it to {config.max_tokens}.")
    places, owners = _join(marks), np.repeat(np.arange(len(counts)), counts)
    is_falling = (np.diff(places) <= 0) & (np.diff(owners) == 0)
    if is_falling.any() or (places < 0).any() or (places >= lengths[owners]).any():
        raise ValueError("A document's marks must be ascending positions within it.")
    _check_ids(documents, config.vocabulary, "Token")
    if segments is not None:
        if [*map(len, segments)] != [*map(len, documents)]:
            raise ValueError("Give one segment id for each token.")
        _check_ids(segments, config.token_types, "Segment")


def _check_ids(arrays: Sequence[np.ndarray], count: int, name: str) -> None:
    ids = _join(arrays)
    if ((ids < 0) | (ids >= count)).any():
        raise ValueError(f"{name} ids must be from 0 to {count - 1} for this encoder.")
