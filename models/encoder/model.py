"""Longformer, BERT and RoBERTa: post-norm Transformer layers over the rows of a packed batch.

Shapes: n rows in all, m of them queries, width d, h heads of size s.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from harness.models.encoder.backend import PORTABLE, Backend, choose_backend
from harness.models.encoder.compiling import Unusable
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.packing import Packed, inner_windows
from harness.models.encoder.pattern import Kernel
from harness.models.encoder.tiled import Tiled
from harness.models.fast_cpu import Dropout, Linear, autocast_dtype


class Attention(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.dropout = config.attention_dropout
        self.query = Linear(config.width, config.width)
        # A bias on the keys would shift all of a query's scores alike, which softmax ignores.
        self.key = Linear(config.width, config.width, bias=False)
        self.value = Linear(config.width, config.width)

    def forward(self, queries: Tensor, x: Tensor, kernel: Kernel) -> Tensor:
        """(m, d), (n, d) -> (m, d)"""
        dropout = self.dropout if self.training else 0.0
        q = self._by_head(self.query(queries))  # (m, h, s)
        if (
            isinstance(kernel, Tiled)
            and not dropout
            and kernel.pairs * self.heads < 0.8 * x.numel()
        ):
            return self._folded(q, x, kernel)
        k, v = self._by_head(self.key(x)), self._by_head(self.value(x))  # (n, h, s)
        return kernel(q, k, v, dropout).flatten(1)

    def _folded(self, q: Tensor, x: Tensor, kernel: Tiled) -> Tensor:
        """For few queries it is cheaper to project them than every key and value.

        q . (K x) = (K'q) . x, and as the weights sum to 1, sum of w (V x + b) = V (sum of w x) + b.
        """
        key, value = (each.weight.unflatten(0, (self.heads, -1)) for each in (self.key, self.value))
        # The kernel divides by the root of d, where the root of s is due.
        wide = torch.einsum("mhs,hsd->mhd", q * self.heads**0.5, key)
        rows = x[:, None]
        means = kernel(wide, rows, rows, 0.0)  # (m, h, d)
        output = torch.einsum("mhd,hsd->mhs", means, value).flatten(1)
        return output + self.value.bias.to(output.dtype)

    def _by_head(self, rows: Tensor) -> Tensor:
        return rows.unflatten(1, (self.heads, -1))


class FeedForward(nn.Module):
    """All that follows attention in a layer. It treats each row alone."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.output = Linear(config.width, config.width)
        self.attention_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.expand = Linear(config.width, config.ffn)
        self.contract = Linear(config.ffn, config.width)
        self.ffn_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, attended: Tensor) -> Tensor:
        """(m, d), (m, d) -> (m, d)"""
        x = self.attention_norm(x + self.dropout(self.output(attended)))
        return self.ffn_norm(x + self.dropout(self.contract(F.gelu(self.expand(x)))))


class Layer(nn.Module):
    """It has only the projections that can reach a marked row, so every weight gets a gradient."""

    def __init__(self, config: EncoderConfig, last: bool) -> None:
        super().__init__()
        self.attention = nn.ModuleDict()
        if not config.has_global_tokens or (config.attention == "global+local" and not last):
            self.attention["local"] = Attention(config)
        if config.has_global_tokens:
            self.attention["global"] = Attention(config)
        self.feed_forward = FeedForward(config)

    def forward(
        self, x: Tensor, wanted: Tensor | None, kernels: dict[str, Kernel], backend: Backend
    ) -> Tensor:
        """(n, d) -> (m, d): the rows `wanted`, or all. Local queries come before global ones."""
        keys = x.to(autocast_dtype(x))  # cast once, for all the projections
        x, queries = (x, keys) if wanted is None else (x[wanted], keys[wanted])
        if len(self.attention) == 1:
            ((kind, attention),) = self.attention.items()
            attended = attention(queries, keys, kernels[kind])
        else:
            parts = queries.split([kernels[kind].pattern.queries for kind in self.attention])
            attended = torch.cat(
                [
                    attention(part, keys, kernels[kind])
                    for (kind, attention), part in zip(self.attention.items(), parts, strict=True)
                ]
            )
        return backend.call(self.feed_forward, x, attended)


class PackedEncoder(nn.Module):
    """Every encoder's interface: a `Packed` in, and the marked tokens' final states out."""

    words: nn.Embedding
    segments: Any  # a module whose output is added to the words', or None

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.backend = PORTABLE.name  # what the latest forward pass ran on
        self.segments = None

    def forward(self, packed: Packed) -> Tensor:
        """The final states of the marked tokens, (marks, d), in document order."""
        while True:
            backend = choose_backend(
                self.config, packed.tokens.device, self.training, packed.wanted is None
            )
            self.backend = backend.name
            with suppress(Unusable):
                return self.encode(packed, backend)

    def encode(self, packed: Packed, backend: Backend) -> Tensor:
        raise NotImplementedError

    def _run(self, layer: nn.Module, *inputs: object) -> Tensor:
        if self.config.checkpointing and torch.is_grad_enabled():
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)


class Encoder(PackedEncoder):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.words = embedding(config.vocabulary, config.width)
        self.positions = embedding(config.max_tokens, config.width)
        self.segments = embedding(config.token_types, config.width)
        self.norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(
            Layer(config, last=index == config.layers - 1) for index in range(config.layers)
        )

    def encode(self, packed: Packed, backend: Backend) -> Tensor:
        x = self.words(packed.tokens).add_(self.positions(packed.positions))
        x = self.dropout(self.norm(x.add_(self.segments(packed.segments))))  # (n, d)

        local = dict(
            zip(inner_windows(self.config), map(backend.kernel, packed.local), strict=True)
        )
        global_, last = backend.kernel(packed.global_), backend.kernel(packed.last)

        *inner_layers, last_layer = self.layers
        for layer, window in zip(inner_layers, self.config.windows, strict=False):
            x = self._run(layer, x, None, {"local": local[window], "global": global_}, backend)
        return self._run(last_layer, x, packed.wanted, {"local": last, "global": last}, backend)


def embedding(count: int, width: int) -> nn.Embedding:
    # Uniform, with BERT's spread: on the meta device a normal draw would import the compiler.
    return nn.Embedding(count, width, _weight=torch.empty(count, width).uniform_(-0.035, 0.035))
