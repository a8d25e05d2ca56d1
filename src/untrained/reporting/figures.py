"""Tables as curves or dots. Markers and dashes tell lines apart without colour."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, pairwise
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from untrained.results.entries import CAVEAT_MARKS, Entry, Row, Table
from untrained.results.keys import as_number
from untrained.results.summary import SYNTHETIC

_ACROSS = 5
_UNFITTED = "the classifier did not fit"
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
_FAILED_STYLE: dict[str, Any] = {"color": "0.45", "va": "center", "fontsize": 7}
_COLOURS = ["#d98a00", "#1b7bb8", "#1a1a1a", "#009e73", "#c2452d", "#a05cb5", "#7a7a7a"]
_MARKERS, _DASHES = "os^DvPX*", [":", "--", "-", "-."]
_LETTER = 0.068  # inches, at the size of labels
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
    tasks = table.measured_columns or table.columns
    names = dict.fromkeys(row.group for row in table.rows)
    styles = zip(cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES))
    lines: dict[str, dict[str, Any]] = {
        n: {"color": c, "marker": m, "linestyle": d}
        for n, (c, m, d) in zip(names, styles, strict=False)
    }
    drawn = {row.group for row in table.rows if row.has_results} or names
    keys = [Line2D([], [], label=shortened(n, 80), **lines[n]) for n in names if n in drawn]
    if symbols := {symbol for _, _, entry in table.entries() for symbol in entry.marks}:
        reasons = dict.fromkeys(_UNFITTED if s in CAVEAT_MARKS else marked for s in sorted(symbols))
        hollow = f"hollow: {', or '.join(reasons)}"
        keys.append(Line2D([], [], label=hollow, color="0.3", marker="o", mfc="white", ls=""))
    down, across = _shape(tasks)
    width = max(7, 2.4 * across)
    side_by_side = _legend_columns([str(key.get_label()) for key in keys], width)
    height = 1.1 + 0.2 * math.ceil(len(keys) / side_by_side) + 2.1 * down
    figure = Figure(figsize=(width, height), layout="constrained")

    places, logarithmic = _places([row.label for row in table.rows if row.has_results])
    crowded = _are_crowded(places, logarithmic, 0.9 * (width / across - 0.5))
    for axes, task in _panels(figure, tasks):
        for name, style in lines.items():
            own = {r.label: r.entries[task] for r in table.rows if r.group == name}
            if (level := own.pop("", Entry()).mean) is not None:  # it does not have the key
                axes.axhline(level, color=style["color"], linestyle=style["linestyle"], lw=1.2)
            own = {label: entry for label, entry in own.items() if entry.measured}
            _line(axes, [places[label] for label in own], list(own.values()), style)
        axes.set_xscale("log" if logarithmic else "linear")
        axes.set_xticks(list(places.values()), list(places), rotation=90 if crowded else 0)
        axes.minorticks_off()
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_ylim(_widened(axes.get_ylim(), table))
        axes.grid(axis="y")
    title = SYNTHETIC if table.synthetic else textwrap.fill(shortened(title, 200), int(14 * width))
    place: dict[str, Any] = {
        "loc": "outside upper center",
        "ncols": side_by_side,
        "handlelength": 3,
    }
    figure.legend(handles=keys, frameon=False, title=title or None, **place)
    figure.supxlabel(x_label, fontsize=9.5)
    figure.supylabel("Test score, mean ± std", fontsize=9.5)
    return figure


def _legend_columns(labels: Sequence[str], width: float) -> int:
    sizes = [0.8 + _LETTER * len(label) for label in labels]
    counts = range(1, len(labels) + 1)
    return max((n for n in counts if sum(map(max, np.array_split(sizes, n))) < width), default=1)


def _widened(limits: tuple[float, float], table: Table) -> tuple[float, float]:
    """An axis spans at least ten of the last digit shown, or a trifle would look like a gap."""
    (low, high), least = limits, 10.0 ** (1 - table.decimals)
    margin = max(0, least - (high - low)) / 2
    return low - margin, high + margin


def _places(labels: Sequence[str]) -> tuple[dict[str, float], bool]:
    """Where each label stands on the x axis, and whether that is logarithmic."""
    numbers = {label: n for label in labels if (n := as_number(label)) is not None}
    words = sorted(set(labels) - {""} - numbers.keys())
    if words or not numbers:  # even steps, since a word such as "all rows" has no size
        ordered = [*sorted(numbers, key=numbers.__getitem__), *words]
        return {label: float(index) for index, label in enumerate(ordered)}, False
    return numbers, 0 < 4 * min(numbers.values()) <= max(numbers.values())


def _are_crowded(places: dict[str, float], logarithmic: bool, inches: float) -> bool:
    """Whether two labels would touch, with so many inches from the first to the last."""
    ticks = sorted((math.log(x) if logarithmic else x, len(label)) for label, x in places.items())
    return any(
        inches * (right - left) < _LETTER * (1 + (one + other) / 2) * (ticks[-1][0] - ticks[0][0])
        for (left, one), (right, other) in pairwise(ticks)
    )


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
    heights = [0.7 + _shape(table.columns)[0] * (0.6 + 0.17 * len(table.rows)) for table in tables]
    across = max(_shape(table.columns)[1] for table in tables)
    longest = max(len(_label(row)) for table in tables for row in table.rows)
    width = max(7, 0.5 + _LETTER * longest + 1.8 * across)
    figure = Figure(figsize=(width, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(tables), squeeze=False, height_ratios=heights)
    for part, table in zip(parts.flat, tables, strict=True):
        _dots(part, table, width)
    return figure


def _dots(figure: SubFigure, table: Table, width: float) -> None:
    places = np.arange(len(table.rows))
    caption = f"{SYNTHETIC} {table.caption}" if table.synthetic else table.caption
    caption = shortened(caption, 300)
    if any(e.mean is not None and CAVEAT_MARKS.keys() & e.marks for _, _, e in table.entries()):
        caption += f" Hollow: {_UNFITTED}."
    figure.suptitle(textwrap.fill(caption, int(13 * width)), fontsize=9.5)
    for index, (axes, task) in enumerate(_panels(figure, table.columns)):
        means, stds = _numbers([row.entries[task] for row in table.rows])
        axes.hlines(places, 0, 1, transform=axes.get_yaxis_transform(), color="0.92", lw=0.8)
        axes.errorbar(means, places, xerr=stds, fmt="o", ms=3.5, color="#14557f")
        for place, row in enumerate(table.rows):
            _say_if_unfitted(axes, place, row.entries[task])
        axes.set(xlim=_widened(axes.get_xlim(), table), ylim=(len(places) - 0.5, -0.5), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", useOffset=False)
        if index % _ACROSS == 0:
            axes.set_yticks(places, list(map(_label, table.rows)))


def _say_if_unfitted(axes: Axes, place: float, entry: Entry) -> None:
    if entry.has_failed:
        axes.text(0.02, place, "failed", transform=axes.get_yaxis_transform(), **_FAILED_STYLE)
    elif entry.mean is not None and CAVEAT_MARKS.keys() & entry.marks:
        axes.plot(entry.mean, place, "o", ms=3.5, color="#14557f", mfc="white", zorder=3)


def _label(row: Row) -> str:
    return shortened(row.title, 200)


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
