"""The layers over flat rows, against torch's own on one sequence at a time."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from harness.models.words.encoders import AttentionPooling, BiLSTM, SentenceCNN, read_through
from harness.models.words.layout import Sequences


@pytest.fixture(params=[[1], [3, 1, 9], np.random.default_rng(0).integers(1, 30, 120).tolist()])
def lengths(request):
    torch.manual_seed(0)
    return request.param


def assert_same(ours, plain, lengths):
    """In outputs, and in the gradient of the input."""
    x = torch.randn(sum(lengths), 5, requires_grad=True)
    outputs = ours(x, Sequences.of(np.array(lengths))), torch.cat([*map(plain, x.split(lengths))])
    torch.testing.assert_close(*outputs)
    direction = torch.randn_like(outputs[0])
    torch.testing.assert_close(*(torch.autograd.grad(each, x, direction) for each in outputs))


def test_the_bilstm(lengths):
    ours, plain = BiLSTM(5, 4, layers=2), nn.LSTM(5, 4, 2, bidirectional=True)
    for suffix, lstms in (("", ours.forwards), ("_reverse", ours.backwards)):
        for depth, lstm in enumerate(lstms):
            for name, weight in lstm.named_parameters():
                getattr(plain, f"{name[:-1]}{depth}{suffix}").data.copy_(weight)
    assert_same(ours, lambda x: plain(x)[0], lengths)


def test_the_cnn(lengths):
    cnn = SentenceCNN(5, [2, 4], 3)
    cnn.bias.data.normal_()
    kernels = cnn.taps.weight.view(6, 3, 5).permute(1, 2, 0).split([2, 4], 2)

    def plain(x):
        pooled = [
            F.conv1d(x.T, kernel, bias).amax(1).tanh()
            if len(x) >= kernel.shape[2]
            else 0 * x.sum() - torch.ones(3)
            for kernel, bias in zip(kernels, cnn.bias, strict=True)
        ]
        return torch.stack(pooled)[None]

    assert_same(lambda x, words: cnn(x, words).tanh(), plain, lengths)


def test_attention_pooling(lengths):
    pool = AttentionPooling(5)
    assert_same(
        lambda x, s: pool(x, s.groups), lambda x: pool.relevance(x).softmax(0).T @ x, lengths
    )


def test_reading_through_stops_at_each_end(lengths):
    lstm = nn.LSTM(5, 4)

    def ours(x, _):
        padded = nn.utils.rnn.pad_sequence(x.split(lengths), batch_first=True)
        return torch.cat(read_through(lstm, padded, lengths)[1], -1)[0]

    assert_same(ours, lambda x: torch.cat(lstm(x)[1], -1), lengths)


def test_blocks_waste_little_on_padding():
    lengths = np.random.default_rng(0).integers(1, 100, 1000)
    assert len(Sequences.of(lengths).padding) < 1.25 * lengths.sum()
