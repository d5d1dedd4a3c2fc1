"""Draws a `Plot`. Importing this loads matplotlib, so it is imported only to draw."""

import io
import warnings
from itertools import cycle
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from harness.reports.model import Panel, Plot, Series
from harness.reports.palette import SERIES
from harness.reports.text import clip, printable

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "svg.hashsalt": "report",
    "pdf.fonttype": 42,
}
CLEARANCE = 12  # points between a label and any other point; its own is 7 away
_MARKERS = "osD^vPX"
# Without dates, the same report gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(plot: Plot, file_format: str) -> bytes:
    """The plot as a PNG, SVG or PDF file. Its title is left to the page around it."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        bars = max((len(_categories(p)) for p in plot.panels if p.kind == "bar"), default=0)
        height = 1 + 0.24 * bars if bars else 3.6
        figure = Figure(figsize=(7.5, height), layout="constrained")
        grid = figure.subplots(1, len(plot.panels), squeeze=False)[0]
        legend: dict[str, Any] = {}
        for axes, panel in zip(grid, plot.panels, strict=True):
            legend |= _draw_panel(axes, panel)
        if legend:
            names = [_text(label) for label in legend]
            columns = min(len(names), max(1, 112 // (max(map(len, names)) + 8)))
            figure.legend(legend.values(), names, loc="outside upper center", ncols=columns)
        for axes, panel in zip(grid, plot.panels, strict=True):
            _label_points(axes, panel)
        file = io.BytesIO()
        figure.savefig(file, format=file_format, dpi=130, metadata=_METADATA.get(file_format))
    return file.getvalue()


def _text(text: str) -> str:
    return clip(printable(text), 60)


def _categories(panel: Panel) -> list[Any]:
    return list(dict.fromkeys(x for series in panel.series for x in series.x if isinstance(x, str)))


def _places(panel: Panel, series: Series) -> Any:
    categories = _categories(panel)
    return [categories.index(name) for name in series.x] if categories else series.x


def _errors(series: Series) -> Any:
    if not series.intervals:
        return None
    return np.abs(np.array(series.intervals).T - np.array(series.y))


def _draw_panel(axes: Axes, panel: Panel) -> dict[str, Any]:
    """Draws the series, and returns their legend's entries."""
    categories = _categories(panel)
    entries: dict[str, Any] = {}
    for series, colour, marker in zip(panel.series, cycle(SERIES), cycle(_MARKERS)):
        x = _places(panel, series)
        if panel.kind == "bar":
            entry: Any = axes.barh(x, series.y, 0.65, xerr=_errors(series), color=colour)
        elif series.shades:
            entry = axes.scatter(x, series.y, c=series.shades, marker=marker, s=45)
            axes.figure.colorbar(entry, ax=axes, label=_text(panel.shade_label))
        else:
            line = "-" if (series.kind or panel.kind) == "line" else "none"
            style: Any = {"color": colour, "marker": marker, "markersize": 4.5, "elinewidth": 0.8}
            entry = axes.errorbar(x, series.y, _errors(series), linestyle=line, **style)
        if series.label:
            entries[series.label] = entry

    names, values = (axes.yaxis, axes.xaxis) if panel.kind == "bar" else (axes.xaxis, axes.yaxis)
    names.set_label_text(_text(panel.x_label))
    values.set_label_text(_text(panel.y_label))
    for logarithmic, axis in ((panel.log_x, names), (panel.log_y, values)):
        if logarithmic:
            (axes.set_xscale if axis is axes.xaxis else axes.set_yscale)("log")
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
            axis.set_minor_formatter(NullFormatter())
    if categories:
        names.set_ticks(range(len(categories)), [_text(name) for name in categories])
    elif panel.x_ticks:
        names.set_ticks(panel.x_ticks, [f"{tick:,g}" for tick in panel.x_ticks])
        names.set_ticks([], minor=True)
    if panel.kind == "bar":
        axes.set_ylim(len(categories) - 0.4, -0.6)
        axes.axvline(0, color="#333333", linewidth=0.8)
        names.grid(False)
    return entries


def _label_points(axes: Axes, panel: Panel) -> None:
    """Writes each label at the nearest free place that is clear of every other point.

    One that is not right beside its own gets a line to it.
    """
    labelled = [
        (label, (y, x) if panel.kind == "bar" else (x, y))
        for series in panel.series
        for label, x, y in zip(series.labels, _places(panel, series), series.y, strict=False)
    ]
    if not labelled:
        return
    axes.margins(0.12)
    figure: Any = axes.figure
    figure.draw_without_rendering()
    frame = axes.get_window_extent()
    centres = axes.transData.transform(np.array([point for _, point in labelled]))
    taken = [Bbox(np.array([centre - 3, centre + 3])) for centre in centres]
    places = [(side * 7, rise * 10) for rise in range(-12, 13) for side in (1, -1, 3, -3, 7, -7)]
    places.sort(key=lambda place: np.hypot(*place))
    for own, ((label, _), centre) in enumerate(zip(labelled, centres, strict=True)):
        others = np.delete(centres, own, 0)
        point = tuple(axes.transData.inverted().transform(centre))
        note = axes.annotate(_text(label), point, (0, 0), textcoords="offset points", fontsize=8)
        note.set(verticalalignment="center", in_layout=False)
        for place in places:
            note.set(position=place, horizontalalignment="left" if place[0] > 0 else "right")
            box = note.get_window_extent()
            inside = frame.contains(*box.min) and frame.contains(*box.max)
            gaps = np.hypot(*(others - others.clip(box.min, box.max)).T)
            is_clear = (gaps > CLEARANCE * figure.dpi / 72).all()
            if inside and is_clear and not box.count_overlaps(taken):
                break
        taken.append(box)
        if place not in places[:2]:
            leader = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.5, "shrinkA": 0}
            axes.annotate("", point, place, textcoords="offset points", arrowprops=leader)
