"""The score of each layer, with trained and with random weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from untrained.auditing.intervals import Resampled
from untrained.auditing.measured import Measured
from untrained.auditing.pairs import Pair, Record
from untrained.auditing.plots import line_panels
from untrained.auditing.runs import unfitted
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.tables import Tables

_GUESSING: dict[str, Any] = {"color": "0.3", "ls": "-.", "lw": 0.8}


def _rows(measured: Measured) -> Iterator[Record]:
    """Intervals cover the test rows alone, since layers are scored on one seed."""
    for case in measured.every_case():
        resampled = case.resampler
        for run in sorted(case.runs("layer"), key=lambda run: run.at):
            doubts = [*resampled.doubts(), *unfitted([run])]
            low, high = Pair(resampled([run]), Resampled.constant(0), doubts=doubts).interval()
            where = {"encoder": case.evidence.title, "task": run.task, "model": run.model.title}
            scores = {"dev": run.dev, "test": run.test, "guess": resampled.guess.mean}
            band = {"low": np.maximum(low, min(0, run.test)), "high": high}
            yield {**where, "layer": run.at, **scores, **band}


def _draw(audit: Tables) -> Figure:
    def draw(axes: Axes, line: pd.DataFrame, style: dict[str, Any]) -> None:
        layers, colour = line["layer"], style["color"]
        axes.plot(layers, line["test"], **style)
        axes.fill_between(layers, line["low"], line["high"], color=colour, alpha=0.15, lw=0)
        axes.axhline(line["guess"].iloc[0], **_GUESSING)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(True)

    keys = [
        Line2D([], [], label="guessing", **_GUESSING),
        Patch(color="0.85", label="95% interval over test rows"),
    ]
    return line_panels(audit, audit.layers, "Layer (0: the embeddings)", draw, keys)


SECTION = Section(
    tables={"layers": _rows},
    plots=[Plot("layers", "Score against the layer", _draw, lambda one: not one.layers.empty)],
)
