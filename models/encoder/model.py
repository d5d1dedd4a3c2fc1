"""The encoder: post-norm Transformer layers over the rows of a packed batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from models.encoder.config import EncoderConfig
from models.encoder.packing import Packed, inner_windows
from models.encoder.pattern import Pattern, attend


class Attention(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.dropout = config.attention_dropout
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width)
        self.value = nn.Linear(config.width, config.width)

    def forward(self, queries: Tensor, x: Tensor, pattern: Pattern) -> Tensor:
        q, k, v = (
            each.unflatten(1, (self.heads, -1))
            for each in (self.query(queries), self.key(x), self.value(x))
        )
        return attend(pattern, q, k, v, self.dropout if self.training else 0.0).flatten(1)


class Layer(nn.Module):
    def __init__(self, config: EncoderConfig, last: bool) -> None:
        super().__init__()
        self.attention = nn.ModuleDict()
        if not config.has_global_tokens or (config.attention == "global+local" and not last):
            self.attention["local"] = Attention(config)
        if config.has_global_tokens:
            self.attention["global"] = Attention(config)
        self.output = nn.Linear(config.width, config.width)
        self.attention_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.expand = nn.Linear(config.width, config.ffn)
        self.contract = nn.Linear(config.ffn, config.width)
        self.ffn_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, queries: Tensor, x: Tensor, patterns: dict[str, Pattern]) -> Tensor:
        parts = queries.split([patterns[kind].spans.shape[1] for kind in self.attention])
        attended = torch.cat(
            [
                attention(part, x, patterns[kind])
                for (kind, attention), part in zip(self.attention.items(), parts, strict=True)
            ]
        )
        y = self.attention_norm(queries + self.dropout(self.output(attended)))
        return self.ffn_norm(y + self.dropout(self.contract(F.gelu(self.expand(y)))))


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.backend = "tiled"
        self.words = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Embedding(config.max_tokens, config.width)
        self.segments = nn.Embedding(config.token_types, config.width)
        self.norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(
            Layer(config, last=index == config.layers - 1) for index in range(config.layers)
        )

    def forward(self, packed: Packed) -> Tensor:
        x = self.words(packed.tokens) + self.positions(packed.positions)
        x = self.dropout(self.norm(x + self.segments(packed.segments)))
        local = dict(zip(inner_windows(self.config), packed.local, strict=True))
        for layer, window in zip(self.layers[:-1], self.config.windows[:-1], strict=True):
            x = self._run(layer, x, x, {"local": local[window], "global": packed.global_})
        last = {"local": packed.last, "global": packed.last}
        return self._run(self.layers[-1], x[packed.marks], x, last)

    def _run(self, layer: nn.Module, *inputs: object) -> Tensor:
        if self.config.checkpointing and torch.is_grad_enabled():
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)
