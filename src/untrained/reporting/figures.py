"""Figure 1 and the summary plot. Markers and dashes tell lines apart without colour."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from untrained.reporting.sheets import shown_name
from untrained.reporting.tables import Row, Table
from untrained.results.summary import SYNTHETIC, Summary

_ACROSS = 5
_STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.hashsalt": "untrained",  # or the ids in an SVG file are random
    "pdf.fonttype": 42,
}
_LINES: list[dict[str, Any]] = [
    {"color": "#d98a00", "marker": "o", "linestyle": ":"},
    {"color": "#1b7bb8", "marker": "s", "linestyle": "--"},
    {"color": "#1a1a1a", "marker": "^", "linestyle": "-"},
]
_UNDATED: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def render(draw: Callable[[], Figure], extensions: Sequence[str]) -> dict[str, bytes]:
    """The figure by file extension, whatever the user's matplotlib settings."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw()
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)  # laying it out once serves every format
        for extension in extensions:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=extension, dpi=150, metadata=_UNDATED[extension])
            files[extension] = buffer.getvalue()
    return files


def scores_by_width(table: Table, synthetic: bool) -> Figure:
    figure = Figure(figsize=(12, 5.4), layout="constrained")
    lines = dict(zip(dict.fromkeys(row.group for row in table.rows), _LINES, strict=True))
    widths = sorted({row.dim for row in table.rows if row.dim})
    for axes, task in zip(figure.subplots(2, _ACROSS).flat, table.columns, strict=True):
        axes.set_title(shown_name(task, synthetic))
        if not any(row.entries[task].measured for row in table.rows):
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set_color("0.8")
            axes.text(0.5, 0.5, "not run", color="0.4", ha="center", transform=axes.transAxes)
            continue
        for name, style in lines.items():
            _line(axes, [row for row in table.rows if row.group == name], task, style)
        axes.set_xscale("log", base=2)
        axes.set_xlim(widths[0] / 1.25, widths[-1] * 1.25)
        axes.set_xticks(widths, map(str, widths), rotation=90 if len(widths) > 4 else 0)
        axes.minorticks_off()
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    keys = [Line2D([], [], label=name, **style) for name, style in lines.items()]
    if any(entry.marks for _, _, entry in table.cells()):
        hollow = "hollow: fewer seeds or a smaller search than the paper's"
        keys.append(Line2D([], [], label=hollow, color="0.3", marker="o", mfc="white", ls=""))
    title = SYNTHETIC if synthetic else shortened(table.departures, 150) or None
    figure.legend(
        handles=keys,
        loc="outside upper center",
        ncols=4,
        frameon=False,
        handlelength=3,
        title=title,
    )
    figure.supxlabel("Width of the sentence vector", fontsize=9.5)
    figure.supylabel("Test score: mean ± std over seeds", fontsize=9.5)
    return figure


def _line(axes: Axes, rows: Sequence[Row], task: str, style: dict[str, Any]) -> None:
    rows = [row for row in rows if row.entries[task].measured]
    entries = [row.entries[task] for row in rows]
    widths = np.array([row.dim for row in rows], float)
    means = np.array([entry.mean for entry in entries], float)
    stds = np.array([entry.std or 0 for entry in entries], float)
    marked = np.array([bool(entry.marks) for entry in entries], bool)
    axes.fill_between(widths, means - stds, means + stds, color=style["color"], alpha=0.15, lw=0)
    if len(rows) == 1:  # a band needs two points
        axes.vlines(widths, means - stds, means + stds, color=style["color"], alpha=0.3, lw=3)
    axes.plot(widths, means, markersize=4.5, linewidth=1.4, **style)
    axes.plot(widths[marked], means[marked], ms=4.5, mfc="white", **{**style, "linestyle": ""})


def scores_by_setting(summaries: Sequence[Summary]) -> Figure:
    heights = [
        0.6 + math.ceil(summary.scores.shape[1] / _ACROSS) * (0.6 + 0.17 * len(summary.scores))
        for summary in summaries
    ]
    across = min(_ACROSS, max(summary.scores.shape[1] for summary in summaries))
    figure = Figure(figsize=(max(7, 3.5 + 1.7 * across), sum(heights)), layout="constrained")
    parts = figure.subfigures(len(summaries), squeeze=False, height_ratios=heights)
    for part, summary in zip(parts.flat, summaries, strict=True):
        _dots(part, summary)
    return figure


def _dots(figure: SubFigure, summary: Summary) -> None:
    tasks, places = list(summary.scores), np.arange(len(summary.scores))
    labels = [shortened(" ".join(filter(None, row)), 70) for row in summary.labels.to_numpy()]
    panels = figure.subplots(
        math.ceil(len(tasks) / _ACROSS), min(_ACROSS, len(tasks)), squeeze=False
    )
    figure.suptitle(textwrap.fill(summary.caption, 110), fontsize=9.5)
    for index, (axes, task) in enumerate(zip(panels.flat, tasks, strict=False)):
        axes.hlines(places, 0, 1, transform=axes.get_yaxis_transform(), color="0.92", lw=0.8)
        axes.errorbar(
            summary.means[task], places, xerr=summary.stds[task], fmt="o", ms=3.5, color="#14557f"
        )
        axes.set(title=shortened(task, 24), ylim=(len(places) - 0.5, -0.5), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if index % _ACROSS == 0:
            axes.set_yticks(places, labels)
    for axes in panels.flat[len(tasks) :]:
        axes.set_axis_off()


def shortened(text: str, most: int) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable if len(text) <= most else printable[: most - 1] + "…"
