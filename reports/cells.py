"""Cells and captions that several tables share."""

import math
from collections.abc import Iterable
from dataclasses import replace

from harness.core.metric import STANDARD
from harness.metrics.statistics import Difference, Estimate
from harness.reports.measured import Seeds, merged
from harness.reports.model import NOT_AVAILABLE, Cell, Column, number
from harness.reports.text import clip
from harness.store.records import MetricRecord

NOT_RUN = Cell("not run", style="faint")
FAILED = Cell("failed", style="alert")

_LONGEST_REASON = 400


def metric_columns(group: str = "") -> list[Column]:
    return [Column(name.replace("ROUGE", "R"), group) for name in STANDARD.values()]


def estimate(found: Estimate, metric: int, spec: str = ".2f") -> Cell:
    interval = float(found.low[metric]), float(found.high[metric])
    return replace(number(found.mean[metric], spec), interval=interval)


def quoted(value: float | None, spec: str = "g") -> Cell:
    """A published figure, or a dash where the paper has none."""
    return Cell("-", style="faint") if value is None else number(value, spec)


def magnitude(value: float | None) -> Cell:
    """About three significant digits, without an exponent."""
    if value is None:
        return NOT_AVAILABLE
    decimals = sum(0 < abs(value) < limit for limit in (100, 10, 1, 0.1, 0.01))
    return number(value, f",.{decimals}f")


def p_value(value: float) -> Cell:
    return Cell("<0.001" if value < 0.001 else f"{value:.3f}", float(value))


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def evidence(difference: Difference, metric: int, p_value: float) -> str:
    low, high = difference.low[metric], difference.high[metric]
    interval = "" if math.isnan(low) else f" [{low:+.2f}, {high:+.2f}]"
    return f"{difference.mean[metric]:+.2f}{interval}, {p_text(p_value)}"


def failure(subject: str, reason: str) -> str:
    return f"{subject} failed: {clip(reason, _LONGEST_REASON)}"


def failures(entries: Iterable[Seeds]) -> list[str]:
    """A note for each reason."""
    subjects: dict[str, dict[str, None]] = {}
    for entry in entries:
        for result in entry.results:
            if result.status == "failed":
                which = f" (seed {result.seed}, left out of its scores)" if entry.done else ""
                subjects.setdefault(result.reason, {})[entry.name + which] = None
    return [failure(", ".join(names), reason) for reason, names in subjects.items()]


def one_seed(entries: Iterable[Seeds]) -> list[str]:
    """A note, where a trained system was run once."""
    once = any(entry.first.training and len(entry.done) == 1 for entry in entries)
    return ["With one seed, chance in training is not counted; add --seeds 3."] if once else []


def signature(entries: Iterable[Seeds]) -> str:
    """Of a table. Each row's `key` is its own, and would only lengthen it."""
    return merged((result.signature for e in entries for result in e.done or e.results), "key")


def signed(metrics: Iterable[MetricRecord]) -> str:
    """What further metrics add to a signature."""
    return "".join(f"|{each.name}:{each.signature}" for each in metrics if each.signature)
