"""Block-sparse attention in one fused kernel, forward and backward."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention.flex_attention import BlockMask, flex_attention

from harness.models.encoder.compiling import Compiled
from harness.models.encoder.pattern import Pattern, Spans, sees
from harness.models.encoder.tiled import Tiled

BLOCK = 128
# Shorter inputs are padded, as one block or less would be compiled as a case of its own.
_FEWEST_ROWS = 2 * BLOCK


class Flex:
    """A `Kernel` with no dropout. Its mask is built on the device, with no wait for the host."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        # A padding query has empty spans, and flex gives it zeros.
        self.spans = Spans(*map(_padded, pattern.spans))
        partial, full = block_maps(self.spans, max(pattern.keys, _FEWEST_ROWS))
        maps = {"kv": partial, "full_kv": full, "q": partial.T, "full_q": full.T}
        self.tables: dict[str, Tensor] = {}
        for name, blocks in maps.items():
            self.tables[f"{name}_num_blocks"], self.tables[f"{name}_indices"] = _listed(blocks)

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        if dropout:
            raise ValueError("FlexAttention has no dropout.")
        inputs = [_padded(rows)[None].transpose(1, 2) for rows in (q, k, v)]

        def portable() -> Tensor:
            """In fp32, as in bf16 it rounds more than the kernel does."""
            rows = [
                padded[0].transpose(0, 1)[: len(own)].float()
                for padded, own in zip(inputs, (q, k, v), strict=True)
            ]
            output = Tiled(self.pattern)(rows[0], rows[1], rows[2], 0.0)
            return _padded(output)[None].transpose(1, 2)

        output = ATTEND((*inputs, self.spans, self.tables), portable, inputs)
        output = output.transpose(1, 2).squeeze(0)
        return output if len(output) == len(q) else output[: len(q)]


def block_maps(spans: Spans, keys: int) -> tuple[Tensor, Tensor]:
    """Which blocks need the mask, and which are seen whole; each (query blocks, key blocks)."""
    key_start = torch.arange(0, keys, BLOCK, device=spans.local_end.device)
    key_end = key_start + BLOCK
    touched, whole = [], []
    for bounds in (spans[:2], spans[2:]):
        start, end = (F.pad(bound, (0, -len(bound) % BLOCK)).view(-1, BLOCK) for bound in bounds)
        is_empty = start >= end
        earliest = start.masked_fill(is_empty, keys).amin(1, keepdim=True)
        latest = end.masked_fill(is_empty, 0).amax(1, keepdim=True)
        touched.append((earliest < key_end) & (key_start < latest))
        whole.append((start.amax(1)[:, None] <= key_start) & (key_end <= end.amin(1)[:, None]))
    full = whole[0] | whole[1]
    return (touched[0] | touched[1]) & ~full, full


def _listed(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """Flex's form of a block map: each row's count, and its columns with the chosen ones first."""
    chosen = blocks.contiguous().int()[None, None]
    return chosen.sum(-1).int(), chosen.argsort(dim=-1, descending=True, stable=True).int()


def _padded(rows: Tensor) -> Tensor:
    if len(rows) >= _FEWEST_ROWS:
        return rows
    return torch.cat([rows, rows.new_zeros(_FEWEST_ROWS - len(rows), *rows.shape[1:])])


def _attend(q: Tensor, k: Tensor, v: Tensor, spans: Spans, tables: dict[str, Any]) -> Tensor:
    """Each is (1, heads, rows, size)."""
    mask = BlockMask(
        seq_lengths=(q.shape[2], k.shape[2]),
        **tables,
        BLOCK_SIZE=(BLOCK, BLOCK),
        mask_mod=lambda batch, head, query, key: sees(spans, query, key),
    )
    return flex_attention(q, k, v, block_mask=mask)


ATTEND = Compiled("FlexAttention", _attend)
