"""The main figure: each task's scores, and the gains with their intervals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from untrained.auditing.plots import legend, rows_for_each_encoder
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.tables import Tables

_ROLES: dict[str, tuple[str, dict[str, Any]]] = {  # by column
    "score": ("encoder", {"marker": "o"}),
    "baseline_score": ("best baseline", {"marker": "D", "mfc": "white", "ms": 5}),
    "random_weights_table_kept": ("random weights, table kept", {"marker": "+"}),
    "random_weights": ("random weights, new table", {"marker": "x", "ms": 5}),
}


def _draw(audit: Tables) -> Figure:
    table = audit.main(audit.gains)
    if table["task"].nunique() > 1:
        table = pd.concat([table, audit.main(audit.average).assign(task="Average")])
    figure, (scores, gains), placed, keys = rows_for_each_encoder(audit, table, "task", 2)
    roles = {column: role for column, role in _ROLES.items() if table[column].notna().any()}
    gains.axvline(0, color="0.2", lw=0.8)
    for place, colour, row in placed:
        values = [getattr(row, column) for column in roles]
        scores.hlines(place, np.nanmin(values), np.nanmax(values), color=colour, lw=0.5, alpha=0.5)
        for value, (_, style) in zip(values, roles.values(), strict=True):
            scores.plot(value, place, color=colour, **style)
        gains.hlines(place, row.holm_low, row.holm_high, color=colour, lw=1)
        gains.hlines(place, row.low, row.high, color=colour, lw=2.5)
        fill = colour if row.verdict in ("better", "worse") else "white"
        gains.plot(row.gain, place, "o", color=colour, mfc=fill)
    scores.set_xlabel("Test score")
    gains.set_xlabel(
        "Gain over the best baseline, in points\n"
        "Thick: 95% interval. Thin: Holm-corrected.\nHollow circle: no difference is shown."
    )
    keys += [
        Line2D([], [], color="0.3", ls="", label=name, **style) for name, style in roles.values()
    ]
    legend(figure, audit, keys, 3)
    return figure


SECTION = Section(plots=[Plot("audit", "Scores, and gains with their intervals", _draw)])
