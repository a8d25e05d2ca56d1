"""The free share of each kind of task, as a picture."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from untrained.auditing.plots import legend, rows_for_each_encoder
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.tables import Tables


def _draw(audit: Tables) -> Figure:
    figure, (axes,), placed, keys = rows_for_each_encoder(audit, audit.main(audit.kinds), "kind", 1)
    for place, colour, row in placed:
        if not np.isnan(row.free):
            axes.barh(place, row.free, 0.62 / len(audit.titles), color=colour)
            axes.hlines(place, row.free_low, row.free_high, color="black", lw=1.2)
            axes.text(row.free_high + 0.01, place, f"{row.free:.0%}", va="center")
    axes.set_xlim(0, 1.09)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Share of the lead over guessing that needs no training, with its 95% interval")
    legend(figure, audit, keys, 2)
    return figure


def _has_several_kinds(audit: Tables) -> bool:
    return audit.kinds["kind"].nunique() > 1


SECTION = Section(
    plots=[Plot("free", "The free share of each kind of task", _draw, _has_several_kinds)]
)
