"""A network's scores for documents."""

import numpy as np
import torch

from harness.core.documents import Documents
from harness.core.system import Scores
from harness.training.batching import prefetched, within_budget
from harness.training.hardware import Hardware
from harness.training.network import Network


@torch.no_grad()
def predict(
    network: Network, hardware: Hardware, documents: Documents, picks: int, budget: int
) -> list[Scores]:
    network.eval()
    documents = documents.blind()
    tokens = network.tokens(documents)
    groups = within_budget(tokens, budget)
    batches = prefetched(
        lambda rows: hardware.move(network.collate(documents.take(rows))),
        groups,
        hardware.has_spare_core,
    )
    try:
        with hardware.autocast():
            tables = [network.scores(batch, picks) for batch in batches]
    except torch.OutOfMemoryError:
        if len(groups) == len(documents):
            raise
        tables = []
    if not tables:  # outside the handler, whose traceback holds the memory
        return predict(network, hardware, documents, picks, min(budget, int(tokens.sum())) // 2)
    scores: list[Scores] = [np.full(count, -np.inf) for count in documents.sentence_counts]
    for rows, table in zip(groups, tables, strict=True):
        for row, values in zip(rows, table.float().cpu().numpy(), strict=True):
            scores[row][: len(values)] = values[: len(scores[row])]
    return scores
