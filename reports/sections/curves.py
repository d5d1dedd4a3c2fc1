"""How each training went: its loss and its validation score, by step."""

from harness.reports.measured import Measured
from harness.reports.model import Panel, Plot, Series
from harness.reports.sections.systems import training_name, trainings

_MOST_LINES = 7  # as many as have a marker of their own


def curves(measured: Measured) -> list[Plot]:
    lines = [
        (training_name(entry, result).text, training.validations)
        for entry, result, training in trainings(measured)
        if training.validations and training.corpus == measured.main.name
    ]
    plots: list[Plot] = []
    for start in range(0, len(lines), _MOST_LINES):
        losses, scores = [], []
        for name, validations in lines[start : start + _MOST_LINES]:
            steps = [each.step for each in validations]
            losses.append(Series(name, steps, [each.loss for each in validations]))
            scores.append(Series(name, steps, [each.rouge1 for each in validations]))
        # Systems have losses of very different sizes, and a policy's can be negative.
        values = [loss for series in losses for loss in series.y]
        is_wide = 0 < min(values) < max(values) / 20
        panels = [
            Panel("line", "Step", "Training loss since the point before", losses, log_y=is_wide),
            Panel("line", "Step", "Validation ROUGE-1", scores),
        ]
        suffix = f"-{len(plots) + 1}" * bool(plots)
        plots.append(Plot(f"curves{suffix}", "Loss and validation by step", panels))
    return plots
