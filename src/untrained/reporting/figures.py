"""Tables as curves or dots. Markers and dashes tell lines apart without colour."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from untrained.results.entries import Entry, Table
from untrained.results.summary import SYNTHETIC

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


def curves(table: Table, x_label: str, title: str = "", marked: str = "") -> Figure:
    """A line for each group, over its rows' labels. `marked` says what a hollow marker means."""
    tasks = _measured_columns(table) or table.columns
    down, across = _shape(tasks)
    figure = Figure(figsize=(max(7, 2.4 * across), 1.2 + 2.1 * down), layout="constrained")
    lines = dict(zip(dict.fromkeys(row.group for row in table.rows), _LINES, strict=True))
    places = {row.label: float(row.label) for row, _, entry in table.entries() if entry.measured}
    for axes, task in _panels(figure, tasks):
        for name, style in lines.items():
            rows = [row for row in table.rows if row.group == name and row.entries[task].measured]
            _line(axes, [places[row.label] for row in rows], [r.entries[task] for r in rows], style)
        axes.set_xscale("log", base=2)
        axes.set_xticks(list(places.values()), list(places), rotation=90 if len(places) > 4 else 0)
        axes.minorticks_off()
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    keys = [Line2D([], [], label=name, **style) for name, style in lines.items()]
    if any(entry.marks for _, _, entry in table.entries()):
        hollow = f"hollow: {marked}"
        keys.append(Line2D([], [], label=hollow, color="0.3", marker="o", mfc="white", ls=""))
    title = SYNTHETIC if table.synthetic else shortened(title, 150)
    place = {"loc": "outside upper center", "ncols": 4, "handlelength": 3}
    figure.legend(handles=keys, frameon=False, title=title or None, **place)
    figure.supxlabel(x_label, fontsize=9.5)
    figure.supylabel("Test score: mean ± std over seeds", fontsize=9.5)
    return figure


def _line(axes: Axes, places: list[float], entries: list[Entry], style: dict[str, Any]) -> None:
    x, (means, stds) = np.array(places), _numbers(entries)
    marked = np.array([bool(entry.marks) for entry in entries], bool)
    axes.fill_between(x, means - stds, means + stds, color=style["color"], alpha=0.15, lw=0)
    if len(x) == 1:  # a band needs two points
        axes.vlines(x, means - stds, means + stds, color=style["color"], alpha=0.3, lw=3)
    axes.plot(x, means, markersize=4.5, linewidth=1.4, **style)
    axes.plot(x[marked], means[marked], ms=4.5, mfc="white", **{**style, "linestyle": ""})


def dots(tables: Sequence[Table]) -> Figure:
    """The tables one below the other, with a dot for each entry."""
    heights = [0.6 + _shape(table.columns)[0] * (0.6 + 0.17 * len(table.rows)) for table in tables]
    across = max(_shape(table.columns)[1] for table in tables)
    figure = Figure(figsize=(max(7, 3.5 + 1.7 * across), sum(heights)), layout="constrained")
    parts = figure.subfigures(len(tables), squeeze=False, height_ratios=heights)
    for part, table in zip(parts.flat, tables, strict=True):
        _dots(part, table)
    return figure


def _dots(figure: SubFigure, table: Table) -> None:
    places = np.arange(len(table.rows))
    labels = [" ".join(filter(None, [row.label, *row.details.values()])) for row in table.rows]
    caption = f"{SYNTHETIC} {table.caption}" if table.synthetic else table.caption
    figure.suptitle(textwrap.fill(caption, 110), fontsize=9.5)
    for index, (axes, task) in enumerate(_panels(figure, table.columns)):
        means, stds = _numbers([row.entries[task] for row in table.rows])
        axes.hlines(places, 0, 1, transform=axes.get_yaxis_transform(), color="0.92", lw=0.8)
        axes.errorbar(means, places, xerr=stds, fmt="o", ms=3.5, color="#14557f")
        axes.set(ylim=(len(places) - 0.5, -0.5), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if index % _ACROSS == 0:
            axes.set_yticks(places, [shortened(label, 70) for label in labels])


def _measured_columns(table: Table) -> list[str]:
    return [name for name in table.columns if any(r.entries[name].measured for r in table.rows)]


def _shape(tasks: Sequence[str]) -> tuple[int, int]:
    return math.ceil(len(tasks) / _ACROSS), min(_ACROSS, len(tasks))


def _panels(figure: Figure | SubFigure, tasks: Sequence[str]) -> Iterator[tuple[Axes, str]]:
    grid = figure.add_gridspec(*_shape(tasks))
    for index, task in enumerate(tasks):
        yield figure.add_subplot(grid[index], title=shortened(task, 24)), task


def _numbers(entries: Sequence[Entry]) -> tuple[np.ndarray, np.ndarray]:
    means, stds = [entry.mean for entry in entries], [entry.std or 0 for entry in entries]
    return np.array(means, float), np.array(stds, float)


def shortened(text: str, most: int) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable if len(text) <= most else printable[: most - 1] + "…"
