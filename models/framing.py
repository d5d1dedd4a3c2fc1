"""Documents as an encoder's input: a CLS before each sentence, cut or in overlapping windows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.core.tokens import Tokens, offsets_of
from harness.models.encoder import EncoderConfig, Packed, pack
from harness.models.layers import sentence_grid


class Framed(NamedTuple):
    packed: Packed
    grid: Tensor  # (documents, sentences): each sentence's row of the encoder's output, or -1


class Window(NamedTuple):
    first: int  # it holds the sentences first..last-1
    last: int


def windows_of(lengths: np.ndarray, limit: int) -> list[Window]:
    """Runs of whole sentences within `limit` tokens, overlapping by up to a quarter."""
    starts = offsets_of(np.minimum(lengths, limit))
    windows: list[Window] = []
    first = last = 0
    while last < len(lengths):
        last = int(np.searchsorted(starts, starts[first] + limit, "right")) - 1
        windows.append(Window(first, last))
        if last < len(lengths):
            # The overlap must leave room for the next sentence.
            earliest = max(starts[last] - limit // 4, starts[last + 1] - limit)
            first = int(np.searchsorted(starts, earliest))
    return windows


@dataclass(frozen=True)
class Framer:
    config: EncoderConfig
    cls: int
    sep: int | None = None  # after each sentence
    alternating_segments: bool = False
    reach: int | None = None  # the tokens that are read, in windows if the encoder takes fewer

    def tokens(self, subwords: Tokens) -> np.ndarray:
        whole = self._whole(subwords)
        return np.minimum(whole, self.reach) if self.reach else whole

    def truncated(self, subwords: Tokens) -> np.ndarray:
        longest = np.maximum.reduceat(subwords.sentence_lengths, subwords.document_starts[:-1])
        is_cut = self.tokens(subwords) < self._whole(subwords)
        return is_cut | (longest + self._added > self.config.max_tokens)

    def frame(self, subwords: Tokens) -> Framed:
        limit = self.config.max_tokens
        opening, closing = [self.cls], np.array([] if self.sep is None else [self.sep], np.int64)
        inputs, marks, segments, rows = [], [], [], []
        row = 0
        for sentences in subwords:
            lengths = np.array([len(sentence) + self._added for sentence in sentences])
            windows = self._windows(lengths)
            own = np.empty(windows[-1].last, np.int64)
            covered = 0
            for first, last in windows:
                pieces = [p for each in sentences[first:last] for p in (opening, each, closing)]
                inputs.append(np.concatenate(pieces)[:limit])
                marks.append(offsets_of(lengths[first:last])[:-1])
                segments.append(np.repeat(np.arange(last - first) % 2, lengths[first:last])[:limit])
                # Two windows halve their overlap, so each sentence has context on both sides.
                start = (first + covered) // 2
                own[start:last] = row + np.arange(start - first, last - first)
                row, covered = row + last - first, last
            rows.append(own)
        grid = sentence_grid([len(each) for each in rows])
        grid[grid >= 0] = torch.from_numpy(np.concatenate(rows))
        use_segments = self.alternating_segments and self.config.token_types > 1
        return Framed(pack(inputs, marks, self.config, segments if use_segments else None), grid)

    def _windows(self, lengths: np.ndarray) -> list[Window]:
        """Of the sentences whose CLS lies within reach."""
        limit = self.config.max_tokens
        read = lengths[offsets_of(lengths)[:-1] < (self.reach or np.inf)]
        fits = self.reach and self.reach <= limit
        return [Window(0, len(read))] if fits else windows_of(read, limit)

    @property
    def _added(self) -> int:
        return 1 if self.sep is None else 2

    def _whole(self, subwords: Tokens) -> np.ndarray:
        return subwords.document_lengths + self._added * subwords.sentence_counts
