"""Plots of where a gain comes from: document length, sentence position, and cost."""

from bisect import bisect

import numpy as np

from harness.data.cnn_dailymail.published import ORACLE, PROPOSED, RIVAL
from harness.reports.measured import Measured, Seeds, numbers
from harness.reports.model import Panel, Plot, Series

_MOST_LINES = 4
_LENGTH_BINS = 5
_PLACES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


def analysis_plots(measured: Measured) -> list[Plot]:
    corpus = measured.main
    if not corpus.competitors:
        return []
    ranked = sorted(corpus.competitors, key=lambda name: -corpus.estimates[name].mean[0])
    names = dict.fromkeys([PROPOSED, RIVAL, corpus.lead, *ranked])
    shown = [corpus.finished[name] for name in names if name in corpus.finished][:_MOST_LINES]
    plots = [_by_length(measured, shown), _positions(measured, shown), _against_cost(measured)]
    return [plot for plot in plots if plot.panels[0].series]


def _by_length(measured: Measured, entries: list[Seeds]) -> Plot:
    lengths = numbers(measured.main.documents, "length")
    bins = np.array_split(np.argsort(lengths, kind="stable"), min(_LENGTH_BINS, len(lengths)))
    words = [float(np.median(lengths[rows])) for rows in bins]
    means = {e.name: np.array([e.scores[:, rows, 0].mean() for rows in bins]) for e in entries}
    axis = "Median words of equal-sized groups"
    series = [Series(name, words, mean.tolist()) for name, mean in means.items()]
    panels = [Panel("line", axis, "ROUGE-1", series)]
    if (lead := measured.main.lead) in means and len(means) > 1:
        gains = [Series(name, words, (mean - means[lead]).tolist()) for name, mean in means.items()]
        panels.append(Panel("line", axis, f"ROUGE-1 over {lead}", gains))
    return Plot("length", measured.title("ROUGE by document length", entries), panels)


def _positions(measured: Measured, entries: list[Seeds]) -> Plot:
    chosen = {e.name: [table["indices"] for table in e.predictions] for e in entries}
    chosen[ORACLE] = [measured.main.documents["oracle"]]
    indices = {
        name: np.array([i for column in columns for row in column.to_pylist() for i in row or ()])
        for name, columns in chosen.items()
    }
    last = max(each.max(initial=0) for each in indices.values())
    places = _PLACES[: bisect(_PLACES, last) + 1]
    series = [
        Series(name, places, [100 * float(np.mean(each < place)) for place in places])
        for name, each in indices.items()
        if each.size
    ]
    share = "% of chosen sentences within the first N"
    panel = Panel("line", "N, in sentences", share, series, log_x=True, x_ticks=places)
    return Plot("positions", measured.title("Where the chosen sentences lie", entries), [panel])


def _against_cost(measured: Measured) -> Plot:
    corpus = measured.main
    series = []
    for label, trained in (("untrained", False), ("trained", True)):
        rates = {
            name: rate
            for name, entry in corpus.competitors.items()
            if entry.first.description.trained == trained
            and (rate := entry.mean(lambda r: r.cost.documents_per_second if r.cost else None))
        }
        if rates:
            scores = [float(corpus.estimates[name].mean[0]) for name in rates]
            series.append(Series(label, list(rates.values()), scores, labels=list(rates)))
    panel = Panel("scatter", "Test documents a second", "ROUGE-1", series, log_x=True)
    title = measured.title("Quality against cost", corpus.competitors.values())
    return Plot("cost", title, [panel])
