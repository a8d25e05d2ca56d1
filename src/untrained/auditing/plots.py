"""What an audit's pictures have in common. Shapes and dashes tell things apart without colour."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from untrained.auditing.runs import ENCODER
from untrained.auditing.tables import Tables
from untrained.auditing.wording import shown
from untrained.reporting.figures import shortened
from untrained.results.summary import SYNTHETIC

COLOURS = ("#14557f", "#d98a00", "#2e8b57", "#a4373a", "#6a51a3", "#555555")
_LINES = ({"marker": "o", "ls": "-"}, {"marker": "s", "ls": "--"}, {"marker": "^", "ls": ":"})
_PANELS_ACROSS = 4
Rungs = dict[str, tuple[str, dict[str, Any]]]  # the label and the mark of each column of scores
_RUNGS: Rungs = {
    "guess": ("guessing", {"marker": "|", "ms": 8}),
    "lexical_score": ("best lexical baseline", {"marker": "x", "ms": 5}),
    "matched_score": ("best matched baseline", {"marker": "^", "mfc": "white", "ms": 5}),
    "baseline_score": ("best of all baselines", {"marker": "D", "mfc": "none", "ms": 6}),
    "base_score": ("base model", {"marker": "s", "mfc": "white", "ms": 5}),
    "score": ("encoder", {"marker": "o", "ms": 5}),
}


def rungs_of(table: pd.DataFrame) -> Rungs:
    return {
        name: own for name, own in _RUNGS.items() if name in table and table[name].notna().any()
    }


def keys_of(rungs: Rungs) -> list[Line2D]:
    return [Line2D([], [], color="0.3", ls="", label=name, **own) for name, own in rungs.values()]


def legend(figure: Figure, audit: Tables, keys: Sequence[Any], across: int) -> None:
    title = SYNTHETIC if audit.about["synthetic"] else None
    figure.legend(
        handles=keys, loc="outside upper center", ncols=across, frameon=False, title=title
    )


def name_rows(panels: Sequence[Axes], names: Sequence[str]) -> None:
    """The panels share their y axis."""
    panels[0].set_yticks(range(len(names)), [shortened(name, 28) for name in names])
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for panel in panels:
        panel.grid(axis="x")


def height_of_rows(rows: int, encoders: int) -> float:
    """In inches, where each row has a line for each encoder."""
    return 1.5 + 0.1 * encoders + rows * (0.18 + 0.16 * encoders)


def rows_for_each_encoder(
    audit: Tables, table: pd.DataFrame, key: str, panels: int
) -> tuple[Figure, Sequence[Axes], list[tuple[float, str, Any]], list[Line2D]]:
    """A line of the figure for each value of `key`, and each row's height and colour."""
    names, count = list(table[key].unique()), len(audit.titles)
    size = 4 + 2.5 * panels, height_of_rows(len(names), count)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    name_rows(axes, names)
    colours = dict(zip(audit.titles, cycle(COLOURS)))
    shifts = dict(
        zip(audit.titles, (np.arange(count) - (count - 1) / 2) * 0.7 / count, strict=True)
    )
    placed = [
        (names.index(getattr(row, key)) + shifts[row.encoder], colours[row.encoder], row)
        for row in table.itertuples()
    ]
    keys = [Line2D([], [], color=c, lw=2.5, label=shortened(t, 60)) for t, c in colours.items()]
    return figure, axes, placed, keys


def stacked_panels(audit: Tables, count: int, inches: float, x: str) -> tuple[Figure, list[Axes]]:
    """One above the other, each `inches` high, with `x` as the label of their shared axis."""
    figure = Figure(figsize=(7.5, 0.7 + inches * count), layout="constrained")
    panels = [*figure.subplots(count, sharex=True, squeeze=False)[:, 0]]
    panels[-1].set_xlabel(x)
    if audit.about["synthetic"]:
        figure.suptitle(SYNTHETIC)
    return figure, panels


def plain_numbers(axes: Axes) -> None:
    axes.grid(True)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.minorticks_off()


def line_panels(
    audit: Tables, table: pd.DataFrame, x: str, draw: Callable[..., None], keys: Sequence[Any] = ()
) -> Figure:
    """A panel for each encoder and task, with a line for each model."""
    groups = table.groupby(["encoder", "task"], sort=False)
    across = min(_PANELS_ACROSS, table["task"].nunique())
    down = -(-len(groups) // across)
    figure = Figure(figsize=(max(6, 3.2 * across), 0.7 + 2.7 * down), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False).ravel()
    models = sorted(table["model"].unique(), key=lambda model: model != ENCODER)
    styles: dict[str, dict[str, Any]] = {
        model: {"color": colour, "ms": 4, **line}
        for model, colour, line in zip(models, cycle(COLOURS), cycle(_LINES))
    }
    for axes, ((title, task), own) in zip(panels, groups, strict=False):
        for model, line in own.groupby("model", sort=False):
            draw(axes, line, styles[model])
        who = shortened(str(title).rpartition("/")[2], 34)
        axes.set(title=f"{who}\n{shortened(str(task), 34)}", xlabel=x, ylabel="Test score")
    for unused in panels[len(groups) :]:
        unused.remove()
    lines = [Line2D([], [], label=shown(model), **own) for model, own in styles.items()]
    legend(figure, audit, [*lines, *keys], 3 if across > 2 else 2)
    return figure
