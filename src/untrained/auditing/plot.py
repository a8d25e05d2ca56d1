"""The gains with their intervals. Shape and fill tell the views and verdicts apart."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from untrained.auditing.summary import VIEWS
from untrained.reporting.figures import shortened
from untrained.results.summary import SYNTHETIC

if TYPE_CHECKING:
    from untrained.auditing.result import Audit

_STYLES: dict[bool, dict[str, Any]] = {
    False: {"color": "#14557f", "marker": "o"},
    True: {"color": "#d98a00", "marker": "s"},
}
_APART = 0.3  # the two views of a task, in rows


def gains_by_task(audit: "Audit") -> Figure:
    tasks = list(audit.gains["task"].unique())
    names = [shortened(task, 28) for task in tasks] + ["Average"] * (len(tasks) > 1)
    figure = Figure(figsize=(7.5, 1.5 + 0.42 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="0.2", lw=0.8)
    keys = []
    for index, average in enumerate(audit.average.itertuples()):
        style = _STYLES[average.standardised]
        shift = _APART * (index - (len(audit.average) - 1) / 2)
        rows = audit.gains[audit.gains["standardised"] == average.standardised]
        for place, row in enumerate(rows.itertuples()):
            axes.hlines(place + shift, row.holm_low, row.holm_high, color=style["color"], lw=1)
            _gain(axes, place + shift, row, style)
        if len(tasks) > 1:
            _gain(axes, len(tasks) + shift, average, style)
        keys.append(Line2D([], [], label=VIEWS[average.standardised], lw=2.5, **style))
    if len(tasks) > 1:
        axes.axhline(len(tasks) - 0.5, color="0.8", lw=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x")
    axes.set_xlabel(
        "Gain over the best untrained baseline, in points\n"
        "Thick: 95% interval. Thin: Holm-corrected. Hollow: not distinguishable from 0."
    )
    title = f"{SYNTHETIC}\n" * audit.about["synthetic"] + shortened(audit.encoder, 80)
    figure.legend(handles=keys, loc="outside upper center", ncols=2, frameon=False, title=title)
    return figure


def _gain(axes: Axes, place: float, row: Any, style: dict[str, Any]) -> None:
    axes.hlines(place, row.low, row.high, color=style["color"], lw=2.5)
    fill = "white" if row.verdict == "not distinguishable" else style["color"]
    axes.plot(row.gain, place, ms=6, mfc=fill, **style)
