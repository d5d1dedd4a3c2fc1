"""Batches, steps and measurements for the encoder's benchmarks."""

import multiprocessing
import re
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch._dynamo.exc import TorchDynamoException

from harness.models.encoder import Encoder, EncoderConfig, LibraryEncoder, pack
from harness.models.fast_cpu import product
from harness.training.hardware import Hardware

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
TOKEN_BUDGET = 32_768 if ON_GPU else 8_192
PEER_BATCH_SIZES = (2, 4, 8, 16, 32) if ON_GPU else (1, 2)
ROUNDS = 3  # the fastest counts, so the first can pay for fresh memory
CLS, SEP = 0, 2


def word_pieces(sentence):
    """Stands in for a subword tokenizer, which would need a download; it gives as many tokens."""
    pieces = re.findall(r"\w{1,9}|\S", sentence)
    return [3 + zlib.crc32(piece.encode()) % 30_000 for piece in pieces]


def synthetic_articles(count=1000):
    """Sentences of random ids, with about the lengths of CNN articles."""
    rng = np.random.default_rng(0)
    sentences = rng.lognormal(3.35, 0.55, count).astype(int) + 1
    return [
        [rng.integers(3, 30_000, n).tolist() for n in rng.integers(5, 45, s)] for s in sentences
    ]


def spread(articles, count, round_=0):
    """The articles at evenly spaced quantiles of length, shortest first.

    Each round takes the next longer ones, so that its shapes are new.
    """
    by_length = {sum(map(len, article)): article for article in articles}
    lengths = sorted(sum(map(len, article)) for article in articles)
    distinct = sorted(by_length)
    quantiles = (lengths[int((index + 0.5) * len(lengths) / count)] for index in range(count))
    return [by_length[distinct[(distinct.index(n) + round_) % len(distinct)]] for n in quantiles]


def framed(article, config):
    """Ids with a CLS before each sentence, and for BERT a SEP after; and the CLS positions."""
    after = [SEP] if config.attention == "dense" else []
    tokens = np.concatenate([[CLS, *sentence, *after] for sentence in article])[: config.max_tokens]
    return tokens, np.flatnonzero(tokens == CLS)


def of_length(articles, length):
    """One document of exactly `length` tokens: articles end to end."""
    sentences = [sentence for article in articles[:50] for sentence in article]
    return framed(sentences, EncoderConfig(max_tokens=length))


def packed_on_device(documents, config):
    tokens, marks = zip(*documents, strict=True)
    return Hardware(DEVICE, "fp32", TOKEN_BUDGET).move(pack(tokens, marks, config))


def build(config, library=False, compiled=False):
    torch.manual_seed(0)
    encoder = Encoder(config).to(DEVICE)
    if not library:
        return encoder
    peer = LibraryEncoder(encoder)
    for layer in peer.model.encoder.layer if compiled else ():
        layer.compile(dynamic=True)
    return peer


@dataclass(frozen=True)
class Workload:
    documents: list
    bf16: bool = False
    training: bool = True

    @property
    def tokens(self):
        return sum(len(tokens) for tokens, _ in self.documents)

    @property
    def packed_batch_size(self):
        return max(TOKEN_BUDGET * len(self.documents) // self.tokens, 1)

    def run(self, model, batch_size):
        """One step's passes, packing included, with gradients accumulated; gives the outputs."""
        model.train(self.training).zero_grad()
        outputs = []
        for start in range(0, len(self.documents), batch_size):
            packed = packed_on_device(self.documents[start : start + batch_size], model.config)
            with (
                torch.set_grad_enabled(self.training),
                torch.autocast(DEVICE, torch.bfloat16, enabled=self.bf16),
            ):
                output = model(packed).float()
            if self.training:
                output[:, 0].sum().backward()
            outputs.append(output.detach())
        return torch.cat(outputs).cpu()  # which waits for the GPU

    def seconds(self, model, batch_size):
        return fastest(lambda: self.run(model, batch_size), ROUNDS)

    def best_peer(self, config):
        """Its fastest batch size, and whether to compile it, which is tried on a GPU.

        Documents are sorted by length, so the peer pads as little as it can.
        """
        if len(self.documents) == 1:
            return 1, False
        # The layers are all alike to the peer, so on a CPU one is enough to choose by.
        config = config if ON_GPU else config.model_copy(update={"layers": 1})
        seconds = {}
        for compiled in (False, True) if ON_GPU else (False,):
            peer = build(config, library=True, compiled=compiled)
            with suppress(torch.OutOfMemoryError, TorchDynamoException):
                for size in PEER_BATCH_SIZES:
                    seconds[size, compiled] = self.seconds(peer, size)
        return min(seconds, key=seconds.get)


def fastest(function, repeats):
    def seconds():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return min(seconds() for _ in range(repeats))


def matrix_product_rate(bf16):
    """FLOP a second in a large product, by the best kernel that the encoder could call."""
    size = 8192 if ON_GPU else 2048
    x = torch.randn(size, size, device=DEVICE, dtype=torch.bfloat16 if bf16 else torch.float32)
    return 2 * size**3 / fastest(lambda: product(x, x)[0, 0].item(), 10)


def needed_flop(documents, config):
    """Of a global+local forward pass, counting no padding, masked score or unused row."""
    width, half = config.width, config.window // 2
    row = 2 * width * (2 * width + 2 * config.ffn)  # query, output and feed-forward
    total = 0
    for tokens, marks in documents:
        count, globals_ = len(tokens), len(marks)
        local = np.setdiff1d(np.arange(count), marks)
        near = np.searchsorted(local, local + half, "right") - np.searchsorted(local, local - half)
        local_attention = 4 * width * (width * count + near.sum() + len(local) * globals_)
        direct = 4 * width * count * (width + globals_)
        folded = 4 * width * globals_ * (width + config.heads * count)
        total += (config.layers - 1) * (count * row + local_attention) + globals_ * row
        total += config.layers * min(direct, folded)
    return int(total)


def peak_mib_in_fresh_process(config, workload, library):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_peak_mib, config, workload, library).result()


def _peak_mib(config, workload, library):
    """The allocator's peak on a GPU, else the process's peak RSS, weights and torch included."""
    workload.run(build(config, library), len(workload.documents))
    if ON_GPU:
        return torch.cuda.max_memory_allocated() / 2**20
    # `ru_maxrss` would start from the parent's size.
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
