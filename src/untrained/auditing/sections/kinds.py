"""Each kind of task as a picture: the encoder beside its baselines, and the share that is free."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from untrained.auditing import plots
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.tables import Tables
from untrained.auditing.wording import short_names
from untrained.reporting.figures import shortened

_PANELS_ACROSS = 3
_BAR = "#9cc7e6"
_ENCODER: dict[str, Any] = {"marker": "o", "ms": 7, "color": plots.COLOURS[0], "ls": ""}


def _draw(audit: Tables) -> Figure:
    table, titles = audit.main(audit.kinds), short_names(audit.titles)
    rivals = plots.rungs_of(table.filter(like="_score"))
    kinds = table.drop_duplicates("kind")
    across = min(_PANELS_ACROSS, len(titles))
    down = math.ceil(len(titles) / across)
    size = max(7.5, 1.9 + 3 * across), 0.9 + down * (0.6 + 0.42 * len(kinds))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    plots.name_rows([*panels], [f"{row.kind} ({row.tasks})" for row in kinds.itertuples()])
    for axes, (title, short) in zip(panels, titles.items(), strict=False):
        own = table[table["encoder"] == title].set_index("kind").reindex(kinds["kind"])
        _draw_panel(axes, own, rivals)
        axes.set_title(shortened(short, 40), fontsize="medium")
    for unused in panels[len(titles) :]:
        unused.remove()
    figure.supxlabel(
        "Mean test score, with the number of tasks in brackets. Free: the share of the "
        "encoder's lead over guessing that the best baseline has too, at most 100% on each task.",
        fontsize="small",
        wrap=True,
    )
    encoder = Line2D([], [], label="encoder", **_ENCODER)
    keys = [encoder, Patch(color=_BAR, label="its lead over guessing"), *plots.keys_of(rivals)]
    plots.legend(figure, audit, keys, len(keys) if across > 2 else 3)
    return figure


def _draw_panel(axes: Axes, kinds: pd.DataFrame, rivals: plots.Rungs) -> None:
    places = np.arange(len(kinds))
    guesses = kinds.get("guess", math.nan)  # version 2 of audit.json has none
    axes.barh(places, kinds["score"] - guesses, 0.72, guesses, color=_BAR, zorder=2)
    axes.plot(kinds["score"], places, **_ENCODER)
    axes.use_sticky_edges = False
    # Close scores would hide each other on one line.
    shifts = (np.arange(len(rivals)) - (len(rivals) - 1) / 2) * 0.66 / max(1, len(rivals))
    for (column, (_, mark)), shift in zip(rivals.items(), shifts, strict=True):
        axes.plot(kinds[column], places - shift, color="0.15", ls="", zorder=3, **mark)
    for place, share in enumerate(kinds["free"]):
        if pd.notna(share):
            beside = axes.get_yaxis_transform()
            axes.text(1.02, place, f"{share:.0%}", transform=beside, va="center")
    axes.text(1.02, 1.015, "free", transform=axes.transAxes, style="italic")
    axes.tick_params(labelbottom=True)


def _has_several_kinds(audit: Tables) -> bool:
    return audit.kinds["kind"].nunique() > 1


SECTION = Section(plots=[Plot("free", "Scores by kind of task", _draw, _has_several_kinds)])
