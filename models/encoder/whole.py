"""Attention on a CPU where each query sees its whole document, through torch's fused kernel."""

from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.models.encoder.pattern import Pattern
from harness.models.encoder.tiled import Tiled

# With fewer queries in a document, the tiled kernel saves the projections of the keys instead.
_FEWEST_QUERIES = 8


class Whole(Tiled):
    """A `Kernel`. In fp32 it is twice as fast as tiles; in bf16 tiles are as fast, and serve."""

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern)
        spans = zip(*(bound.tolist() for bound in pattern.spans[:2]), strict=True)
        self._runs = [(len([*queries]), end - start) for (start, end), queries in groupby(spans)]

    @staticmethod
    def suits(pattern: Pattern) -> bool:
        return pattern.whole_documents * _FEWEST_QUERIES in range(1, pattern.queries + 1)

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        if dropout or q.dtype != torch.float32 or k.shape[1] != q.shape[1]:
            return super().__call__(q, k, v, dropout)
        # Neighbours of one length share a call.
        alike = [(len([*run]), *sizes) for sizes, run in groupby(self._runs)]
        queries, keys = ([each[0] * each[side] for each in alike] for side in (1, 2))
        outputs = [
            F.scaled_dot_product_attention(
                *(rows.unflatten(0, (count, -1)).transpose(1, 2) for rows in inputs)
            )
            .transpose(1, 2)
            .flatten(0, 1)
            for (count, _, _), *inputs in zip(
                alike, q.split(queries), k.split(keys), v.split(keys), strict=True
            )
        ]
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]
