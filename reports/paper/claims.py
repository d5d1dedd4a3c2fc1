"""The paper's three claims, each supported, contradicted or undecided by the measured numbers."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from harness.core.metric import STANDARD
from harness.data.cnn_dailymail.published import COMBINED, PROPOSED, RIVAL
from harness.metrics.statistics import ALPHA, gain_in_subset, holm
from harness.reports import cells
from harness.reports.measured import Measured, numbers
from harness.reports.model import Block, Cell, Column, Paragraph, Row, Section, Table
from harness.reports.paper import attention
from harness.reports.paper.analysis import analysis_plots

_CLAIMED_METRICS = [0, 2]  # the paper concedes ROUGE-2
_MEMORY_TOLERANCE = 0.05  # a peak is read once, so it has no interval
_FEWEST_IN_A_HALF = 2


class _Finding(NamedTuple):
    subject: str
    direction: int  # 1 for the claim, -1 against it, 0 for neither
    evidence: str


def claims(measured: Measured) -> Section:
    entries = [e for name, e in measured.main.finished.items() if name in (PROPOSED, RIVAL)]
    study = measured.run.attention
    if not (study or entries):
        return Section("Analysis", [*analysis_plots(measured)])
    stand_in = any(entry.first.description.stand_in for entry in entries)
    caveats = measured.caveats(stand_in or bool(study and study.stand_in), trained=True)
    if not caveats and measured.run.scale != "paper":
        caveats = [f"{measured.run.scale} scale"]
    findings = {
        f"1. {PROPOSED} beats {RIVAL}": _beats_rival(measured),
        "2. It gains more on long documents": _gains_on_long(measured),
        "3. Local attention saves memory and time": _saves(measured),
    }
    verdicts = {1: "supported", -1: "contradicted", 0: "undecided"}
    rows = [
        Row([Cell(subject), Cell(verdicts[direction], style="strong"), Cell(evidence)], claim)
        for claim, found in findings.items()
        for subject, direction, evidence in found
    ]
    names = ("Test", "In this run" if caveats else "Verdict", "Evidence")
    notes = [
        "Brackets hold 95% intervals. A score or time decides at p < 0.05, and memory at a "
        f"difference of {_MEMORY_TOLERANCE:.0%}. Undecided does not mean equal.",
        "In the first claim p is corrected for its two metrics; the intervals are not.",
    ]
    notes += cells.one_seed(entries)
    title = f"Claims ({', '.join(caveats)})" if caveats else "Claims"
    columns = [Column(name, numeric=False) for name in names]
    blocks: list[Block] = [Table("claims", title, columns, rows, notes, cells.signature(entries))]
    if caveats:
        text = (
            f"The paper's own claims were not tested ({', '.join(caveats)}). "
            "These verdicts hold for this run only."
        )
        blocks.insert(0, Paragraph(text))
    return Section("The paper's claims", [*blocks, *analysis_plots(measured)])


def _direction(mean: float, p_value: float) -> int:
    return int(np.sign(mean)) if p_value < ALPHA else 0


def _absent(measured: Measured) -> str:
    absent = [name for name in (PROPOSED, RIVAL) if name not in measured.main.competitors]
    like = " under this protocol" * any(name in measured.main.finished for name in absent)
    return f"No result for {' or '.join(absent)}{like}" if absent else ""


def _beats_rival(measured: Measured) -> Iterator[_Finding]:
    if absent := _absent(measured):
        yield _Finding("ROUGE-1 and ROUGE-L", 0, absent)
        return
    difference = measured.main.finished[PROPOSED].minus(measured.main.finished[RIVAL])
    p_values = holm(difference.p_value[_CLAIMED_METRICS])
    for metric, p_value in zip(_CLAIMED_METRICS, p_values, strict=True):
        claimed = COMBINED[PROPOSED][metric] - COMBINED[RIVAL][metric]
        evidence = cells.evidence(difference, metric, p_value)
        evidence += f" (published {claimed:+.2f})" * measured.is_cnn_dailymail
        yield _Finding(
            [*STANDARD.values()][metric], _direction(difference.mean[metric], p_value), evidence
        )


def _gains_on_long(measured: Measured) -> Iterator[_Finding]:
    corpus = measured.main
    lengths = numbers(corpus.documents, "length")
    median = np.median(lengths)
    long = lengths > median
    if (absent := _absent(measured)) or long.sum() < _FEWEST_IN_A_HALF:
        yield _Finding("ROUGE-1", 0, absent or "Too few documents of different lengths")
        return
    ours, theirs = corpus.finished[PROPOSED].scores, corpus.finished[RIVAL].scores
    gains = (ours.mean(axis=0) - theirs.mean(axis=0))[:, 0]
    contrast = gain_in_subset(ours, theirs, long)
    evidence = (
        f"Its gain over {RIVAL} is {gains[long].mean():+.2f} above {median:,.0f} words (the "
        f"median) and {gains[~long].mean():+.2f} otherwise: a difference of "
        f"{cells.evidence(contrast, 0, contrast.p_value[0])}"
    )
    yield _Finding("ROUGE-1", _direction(contrast.mean[0], contrast.p_value[0]), evidence)


def _saves(measured: Measured) -> Iterator[_Finding]:
    """The paper's "Global" has two readings, and each is tested."""
    timed = attention.timings(measured.run.attention, None)
    local, study = timed.get(attention.LOCAL), measured.run.attention
    costs = study.costs if study else []
    too_large = {c.mode for c in costs if c.status == "too large" and c.length is None}
    for mode, name in (("all-global", "all global"), ("dense", "dense")):
        other = timed.get(mode)
        if local and mode in too_large:
            yield _Finding(f"Memory, {name}", 1, "It does not fit where global + local does")
            continue
        if not (local and other and local.cost and other.cost):
            yield _Finding(f"Against {name}", 0, "Not measured")
            continue
        ratio = attention.time_ratio(local, other)
        mean, low, high = np.exp([ratio.mean[0], ratio.low[0], ratio.high[0]])
        interval = "" if math.isnan(low) else f" [{low:.2f}, {high:.2f}]"
        evidence = f"{mean:.2f} times as long{interval}, {cells.p_text(ratio.p_value[0])}"
        yield _Finding(f"Time, {name}", _direction(-ratio.mean[0], ratio.p_value[0]), evidence)
        (figure, ours), (_, theirs) = attention.memory(local.cost), attention.memory(other.cost)
        direction = int(np.sign(theirs - ours)) * (abs(ours / theirs - 1) >= _MEMORY_TOLERANCE)
        evidence = f"{ours:,.0f} against {theirs:,.0f} MiB ({figure})"
        if local.cost.gpu.allocator_peak_mib is None:
            direction, evidence = 0, f"{evidence}, on a CPU; the claim is about GPU memory"
        yield _Finding(f"Memory, {name}", direction, evidence)
