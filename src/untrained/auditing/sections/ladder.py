"""The main figure: a ladder of scores for each task, and the gains with their intervals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from untrained.auditing.plots import legend, rows_for_each_encoder
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.sheets import average_label
from untrained.auditing.tables import Tables

_RUNGS: dict[str, tuple[str, dict[str, Any]]] = {  # by column
    "guess": ("guessing", {"marker": "|", "ms": 8}),
    "lexical_score": ("best lexical baseline", {"marker": "x", "ms": 6}),
    "matched_score": ("best matched baseline", {"marker": "^", "mfc": "white", "ms": 6}),
    "baseline_score": ("best of all baselines", {"marker": "D", "mfc": "none", "ms": 7}),
    "base_score": ("base model", {"marker": "s", "mfc": "white", "ms": 6}),
    "score": ("encoder", {"marker": "o", "ms": 5}),
}


def _draw(audit: Tables) -> Figure:
    table = audit.main(audit.gains).assign(low=lambda t: t.holm_low, high=lambda t: t.holm_high)
    if table["task"].nunique() > 1:
        table = pd.concat([table, audit.main(audit.average).assign(task=average_label(audit))])
    rungs = {
        name: own for name, own in _RUNGS.items() if name in table and table[name].notna().any()
    }
    gains = {"": "the best baseline"} | (
        {"base_": "the base model"} if "base_score" in rungs else {}
    )
    figure, panels, placed, keys = rows_for_each_encoder(audit, table, "task", 1 + len(gains))
    ladder, *others = panels
    for place, colour, row in placed:
        values = [getattr(row, column) for column in rungs]
        ladder.hlines(place, np.nanmin(values), np.nanmax(values), color=colour, lw=0.5, alpha=0.5)
        for value, (_, style) in zip(values, rungs.values(), strict=True):
            ladder.plot(value, place, color=colour, **style)
        for axes, prefix in zip(others, gains, strict=True):
            _draw_gain(axes, place, colour, row, prefix)
    ladder.set_xlabel("Test score")
    for axes, rival in zip(others, gains.values(), strict=True):
        axes.axvline(0, color="0.2", lw=0.8)
        axes.set_xlabel(f"Gain over {rival}")
    figure.supxlabel(
        "Lines: 95% intervals, Holm-corrected for tasks. Hollow circle: no difference is shown.",
        fontsize="small",
    )
    keys += [Line2D([], [], color="0.3", ls="", label=name, **own) for name, own in rungs.values()]
    legend(figure, audit, keys, 4 if len(gains) > 1 else 3)
    return figure


def _draw_gain(axes: Axes, place: float, colour: str, row: Any, prefix: str) -> None:
    names = ("gain", "low", "high", "verdict")
    gain, low, high, verdict = (getattr(row, prefix + name) for name in names)
    axes.hlines(place, low, high, color=colour, lw=2)
    axes.plot(gain, place, "o", color=colour, mfc=colour if verdict in ("better", "worse") else "w")


SECTION = Section(plots=[Plot("audit", "From guessing to the encoder", _draw)])
