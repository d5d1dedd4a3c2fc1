"""ROUGE for summaries that users bring."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from harness import rouge
from harness.errors import InputError
from harness.progress import Listener, ignore
from harness.results import METRICS


class Rouge(NamedTuple):
    """Means over the documents, times 100. `rougeL` is summary-level."""

    documents: int
    rouge1: float
    rouge2: float
    rougeL: float
    precision: dict[str, float]
    recall: dict[str, float]
    profile: str


def mean_rouge(
    predictions: Sequence[Sequence[str]],
    references: Sequence[Sequence[Sequence[str]]],
    profile: str | None,
    listener: Listener = ignore,
) -> Rouge:
    if not references or len(predictions) != len(references):
        raise InputError(
            f"There are {len(predictions):,} predictions and {len(references):,} references. Give "
            "one of each for every document."
        )
    damages = map(rouge.Damage.of, (chain.from_iterable(references), predictions))
    profile = rouge.choose_profile(profile, damages, listener)
    precision, recall, f1 = (
        100 * rouge.score_texts(predictions, references, profile).mean(0)
    ).T.tolist()
    by_metric = [dict(zip(METRICS, each, strict=True)) for each in (precision, recall)]
    return Rouge(len(references), f1[0], f1[1], f1[2], by_metric[0], by_metric[1], profile)
