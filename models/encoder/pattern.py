"""Which keys each query sees."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Pattern(NamedTuple):
    spans: Tensor
    keys: int
    tiles: list[list[int]]


def sees(spans: Tensor, query: Tensor, key: Tensor) -> Tensor:
    first, last, first_global, last_global = (bound[query] for bound in spans)
    return ((first <= key) & (key < last)) | ((first_global <= key) & (key < last_global))


def make_pattern(spans: np.ndarray, documents: np.ndarray, keys: int) -> Pattern:
    tiles = []
    for rows in np.split(np.arange(len(documents)), np.flatnonzero(np.diff(documents)) + 1):
        for start in rows[::128]:
            end = min(start + 128, rows[-1] + 1)
            bounds = start, end, spans[0, start], spans[1, end - 1], *spans[2:, start]
            tiles.append([*map(int, bounds)])
    return Pattern(torch.from_numpy(spans.astype(np.int32)), keys, tiles)


def attend(pattern: Pattern, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
    outputs = [q[:0]]
    for start, end, a, b, c, d in pattern.tiles:
        keys = torch.cat([torch.arange(a, b), torch.arange(c, d)]).to(q.device)
        mask = sees(pattern.spans, torch.arange(start, end, device=q.device)[:, None], keys)
        tile = (each.transpose(0, 1)[None] for each in (q[start:end], k[keys], v[keys]))
        out = torch.nn.functional.scaled_dot_product_attention(*tile, mask, dropout)
        outputs.append(out[0].transpose(0, 1))
    return torch.cat(outputs)
