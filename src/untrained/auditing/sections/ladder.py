"""The main figure: a ladder of scores for each task, and the gains with their intervals."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from untrained.auditing import plots
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.sheets import average_label
from untrained.auditing.tables import Tables
from untrained.auditing.wording import RIVALS, short_names
from untrained.reporting.figures import shortened

_TALLEST = 9  # inches; beyond that, encoders stand side by side
_RISE = 0.66  # of a row's height, from the lowest rung to the top one


class _Line(NamedTuple):
    """One encoder on one task."""

    panels: Sequence[Axes]  # for its ladder, and for each gain
    place: float
    colour: str
    row: Any


def _draw(audit: Tables) -> Figure:
    table = audit.main(audit.gains).assign(low=lambda t: t.holm_low, high=lambda t: t.holm_high)
    if table["task"].nunique() > 1:
        table = pd.concat([table, audit.main(audit.average).assign(task=average_label(audit))])
    rungs = plots.rungs_of(table)
    gains = {"": RIVALS["baseline"]} | ({"base_": RIVALS["base"]} if "base_score" in rungs else {})
    labels = ["Test score", *(f"Gain over {rival}" for rival in gains.values())]
    count = len(audit.titles)
    is_tall = count > 1 and plots.height_of_rows(table["task"].nunique(), count) > _TALLEST
    figure, lines, keys = (_side_by_side if is_tall else _together)(audit, table, labels)
    # Close scores would hide each other, so a ladder with a row to itself climbs.
    steps = np.linspace(_RISE / 2, -_RISE / 2, len(rungs)) * (count == 1)
    for (ladder, *others), place, colour, row in lines:
        values, heights = np.array([getattr(row, name) for name in rungs], float), place + steps
        known = ~np.isnan(values)
        ladder.plot(values[known], heights[known], color=colour, lw=0.5, alpha=0.5)
        for value, height, (_, style) in zip(values, heights, rungs.values(), strict=True):
            ladder.plot(value, height, color=colour, **style)
        for axes, prefix in zip(others, gains, strict=True):
            _draw_gain(axes, place, colour, row, prefix)
    for axes in {axes for line in lines for axes in line.panels[1:]}:
        axes.axvline(0, color="0.2", lw=0.8, zorder=1)
    figure.supxlabel(
        "Lines: 95% intervals, Holm-corrected for tasks. Hollow circle: no difference is shown.",
        fontsize="small",
    )
    keys += plots.keys_of(rungs)
    plots.legend(figure, audit, keys, len(keys) if is_tall else 2 + len(gains))
    return figure


def _together(
    audit: Tables, table: pd.DataFrame, labels: Sequence[str]
) -> tuple[Figure, list[_Line], list[Line2D]]:
    figure, panels, placed, keys = plots.rows_for_each_encoder(audit, table, "task", len(labels))
    for axes, label in zip(panels, labels, strict=True):
        axes.set_xlabel(label)
    if len(audit.titles) == 1:  # room for the ladders to climb
        figure.set_figheight(min(1.3 * figure.get_figheight(), max(_TALLEST, 0.3 * len(placed))))
    return figure, [_Line(panels, *line) for line in placed], keys


def _side_by_side(
    audit: Tables, table: pd.DataFrame, labels: Sequence[str]
) -> tuple[Figure, list[_Line], list[Line2D]]:
    """A column for each encoder, with its ladders above its gains."""
    tasks, titles = [*table["task"].unique()], short_names(audit.titles)
    size = max(11, 2 + 1.9 * len(titles)), 0.8 + len(labels) * (0.6 + 0.155 * len(tasks))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(labels), len(titles), sharex="row", sharey=True)
    plots.name_rows(grid.ravel(), tasks)
    for panels, label in zip(grid, labels, strict=True):
        panels[0].set_ylabel(label)
        panels[0].tick_params(axis="y", labelsize="small")
    lines = []
    for panels, (title, short), colour in zip(grid.T, titles.items(), cycle(plots.COLOURS)):
        panels[0].set_title(shortened(short, 24), fontsize="medium")
        rows = table[table["encoder"] == title].itertuples()
        lines += [_Line(panels, tasks.index(row.task), colour, row) for row in rows]
    return figure, lines, []


def _draw_gain(axes: Axes, place: float, colour: str, row: Any, prefix: str) -> None:
    names = ("gain", "low", "high", "verdict")
    gain, low, high, verdict = (getattr(row, prefix + name) for name in names)
    axes.hlines(place, low, high, color=colour, lw=2)
    axes.plot(gain, place, "o", color=colour, mfc=colour if verdict in ("better", "worse") else "w")


SECTION = Section(plots=[Plot("audit", "From guessing to the encoder", _draw)])
