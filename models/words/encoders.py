"""Convolution, recurrence and attention pooling over flat rows.

LSTMs run in fp32 whatever the precision: autocast would give cuDNN fp16 and oneDNN a type that
most processors lack.
"""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from harness.models.fast_cpu import Dropout, Linear
from harness.models.words.layout import Groups, Sequences

State = tuple[Tensor, Tensor]


def in_fp32(x: Tensor) -> torch.autocast:
    return torch.autocast(x.device.type, enabled=False)


class SentenceCNN(nn.Module):
    """Filters of several widths, each at its maximum over the windows within a sentence."""

    def __init__(self, width: int, spans: Sequence[int], filters: int) -> None:
        super().__init__()
        self.spans, self.filters = spans, filters
        # One product gives what each word adds to each filter at each offset.
        self.taps = Linear(width, sum(spans) * filters, bias=False)
        nn.init.normal_(self.taps.weight, std=(width * sum(spans)) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(len(spans), filters))

    def forward(self, x: Tensor, words: Sequences) -> Tensor:
        """(words, width) -> (sentences, spans, filters); -inf where a sentence is too short."""
        padded = F.pad(x, (0, 0, 0, max(self.spans) - 1))
        taps = iter(self.taps(padded).split(self.filters, 1))
        windows = []
        for span in self.spans:
            overrun = torch.where(words.remaining < span, -torch.inf, 0.0)[:, None]
            shifted = (tap[at : at + len(x)] for at, tap in enumerate(islice(taps, span)))
            windows.append(sum(shifted, overrun))
        largest = words.groups.reduce(torch.cat(windows, 1), "max")
        return largest.unflatten(1, self.bias.shape) + self.bias


class BiLSTM(nn.Module):
    def __init__(self, width: int, units: int, layers: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        widths = [width] + [2 * units] * (layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(each, units) for each in widths)
        self.backwards = nn.ModuleList(nn.LSTM(each, units) for each in widths)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, sequences: Sequences) -> Tensor:
        """(rows, width) -> (rows, 2 units)"""
        for depth, pair in enumerate(zip(self.forwards, self.backwards, strict=True)):
            x = self.dropout(x) if depth else x.float()
            with in_fp32(x):
                halves = [
                    sequences.apply(partial(_outputs, lstm), x, backwards)
                    for lstm, backwards in zip(pair, (False, True), strict=True)
                ]
            x = torch.cat(halves, 1)
        return x


def _outputs(lstm: nn.Module, block: Tensor, padding: Tensor) -> Tensor:
    return lstm(block)[0]


def read_through(lstm: nn.LSTM, x: Tensor, counts: Sequence[int]) -> tuple[Tensor, State]:
    """An LSTM's outputs for (documents, sentences, width), and its state at each document's end."""
    lengths = torch.tensor(counts, device="cpu")
    with in_fp32(x):
        packed = pack_padded_sequence(x.float(), lengths, batch_first=True, enforce_sorted=False)
        outputs, state = lstm(packed)
    return pad_packed_sequence(outputs, batch_first=True)[0], state


class AttentionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.relevance = nn.Sequential(
            Linear(width, width), nn.Tanh(), Linear(width, 1, bias=False)
        )

    def forward(self, x: Tensor, groups: Groups) -> Tensor:
        """(rows, width) -> (groups, width)"""
        return groups.reduce(groups.softmax(self.relevance(x)) * x, "sum")
