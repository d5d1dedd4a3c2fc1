"""ModernBERT (Warner et al. 2024) over the rows of a packed batch.

Layers are pre-norm, with rotary positions and a gated feed-forward network. Most see a sliding
window, and every few see the whole document.

Shapes: n rows in all, m of them queries, width d, h heads of size s.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.models.encoder.backend import Backend
from harness.models.encoder.config import EncoderConfig
from harness.models.encoder.model import PackedEncoder, embedding
from harness.models.encoder.packing import Packed, inner_windows
from harness.models.encoder.pattern import Kernel
from harness.models.fast_cpu import Dropout, Linear, autocast_dtype

Rotation = tuple[Tensor, Tensor]  # the cosines and the signed sines of each row: (n, 1, s)


def _norm(config: EncoderConfig) -> nn.LayerNorm:
    return nn.LayerNorm(config.width, config.norm_epsilon, bias=False)


def rotation(positions: Tensor, size: int, base: float) -> Rotation:
    rates = 1.0 / base ** (torch.arange(0, size, 2, device=positions.device) / size)
    angles = positions[:, None, None] * rates
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)


def rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """(rows, h, s), with each coordinate paired with that half a head away."""
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin).to(x.dtype)


class GatedFeedForward(nn.Module):
    """All that follows attention in a layer. It treats each row alone."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.output = Linear(config.width, config.width, bias=False)
        self.norm = _norm(config)
        self.expand = Linear(config.width, 2 * config.ffn, bias=False)
        self.contract = Linear(config.ffn, config.width, bias=False)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, attended: Tensor) -> Tensor:
        """(m, d), (m, d) -> (m, d)"""
        x = x + self.dropout(self.output(attended))
        inner, gate = self.expand(self.norm(x)).chunk(2, -1)
        return x + self.dropout(self.contract(F.gelu(inner) * gate))


class ModernLayer(nn.Module):
    def __init__(self, config: EncoderConfig, first: bool) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, config.attention_dropout
        self.norm = nn.Identity() if first else _norm(config)  # the embeddings have their own
        self.query, self.key, self.value = (
            Linear(config.width, config.width, False) for _ in "qkv"
        )
        self.feed_forward = GatedFeedForward(config)

    def forward(
        self, x: Tensor, wanted: Tensor | None, kernel: Kernel, turn: Rotation, backend: Backend
    ) -> Tensor:
        """(n, d) -> (m, d): the rows `wanted`, or all."""
        keys = self.norm(x).to(autocast_dtype(x))
        x, queries, *own = (each if wanted is None else each[wanted] for each in (x, keys, *turn))
        by_head = self.heads, -1
        q = rotated(self.query(queries).unflatten(1, by_head), *own)  # (m, h, s)
        k = rotated(self.key(keys).unflatten(1, by_head), *turn)  # (n, h, s)
        v = self.value(keys).unflatten(1, by_head)
        attended = kernel(q, k, v, self.dropout if self.training else 0.0).flatten(1)
        return backend.call(self.feed_forward, x, attended)


class ModernEncoder(PackedEncoder):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.words = embedding(config.vocabulary, config.width)
        self.norm, self.final_norm = _norm(config), _norm(config)
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(
            ModernLayer(config, not index) for index in range(config.layers)
        )

    def encode(self, packed: Packed, backend: Backend) -> Tensor:
        config, x = self.config, self.words(packed.tokens)
        if self.segments is not None:
            x = x + self.segments(packed.segments)
        x = self.dropout(self.norm(x))  # (n, d)

        kernels = dict(zip(inner_windows(config), map(backend.kernel, packed.local), strict=True))
        size = config.width // config.heads
        turns = {base: rotation(packed.positions, size, base) for base in set(config.rotary_bases)}

        *inner_layers, last_layer = self.layers
        for layer, window, base in zip(
            inner_layers, config.windows, config.rotary_bases, strict=False
        ):
            x = self._run(layer, x, None, kernels[window], turns[base], backend)
        last = backend.kernel(packed.last), turns[config.rotary_bases[-1]]
        return self.final_norm(self._run(last_layer, x, packed.wanted, *last, backend))
