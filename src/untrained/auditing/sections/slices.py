"""The gain on short and long texts, and on those with little and much word overlap."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from untrained.auditing.measured import Measured
from untrained.auditing.outcomes import rivals, row_scores
from untrained.auditing.pairs import Case, Pair, Record
from untrained.auditing.plots import COLOURS, legend
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.sheets import Columns, by_encoder, sheet_of
from untrained.auditing.tables import Tables
from untrained.auditing.traits import LENGTH, OVERLAP, traits_of
from untrained.auditing.wording import RIVALS, signed, span
from untrained.reporting.figures import shortened
from untrained.reporting.sheets import Sheet, number

_MOST_BINS, _ROWS_IN_A_BIN = 4, 50
_PANELS_ACROSS = 3
_TITLE = "Gain by text length and word overlap"
_TRAITS = {LENGTH: "Length in words", OVERLAP: "Word overlap"}
_MARKERS = {"baseline": "o", "base": "s"}


def bins_of(values: np.ndarray) -> list[np.ndarray]:
    """Masks of about equally many rows, from low values to high. Equal values stay together."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 1:
        return []
    wanted = min(_MOST_BINS, max(2, len(values) // _ROWS_IN_A_BIN))
    shares = counts.cumsum()[:-1] / len(values)
    tops = np.unique([distinct[abs(shares - n / wanted).argmin()] for n in range(1, wanted)])
    return [np.searchsorted(tops, values) == place for place in range(len(tops) + 1)]


def _rows(measured: Measured) -> Iterator[Record]:
    traits = cache(traits_of)  # several encoders share a task
    for case in measured.every_case():
        kind = case.resampler.kind
        if (ours := row_scores(kind, case.own)) is not None:
            yield from _rows_of(case, ours, traits(kind))


def _rows_of(case: Case, ours: np.ndarray, traits: dict[str, np.ndarray]) -> Iterator[Record]:
    kind = case.resampler.kind
    bins = [(name, mask) for name, values in traits.items() for mask in bins_of(values)]
    for against, (runs, whole) in rivals(case).items():
        if not bins or (theirs := row_scores(kind, runs)) is None:
            continue
        where = {"encoder": case.evidence.title, "task": case.task, "against": against}
        masks = [mask for _, mask in bins]
        parts = case.resampler.parts([ours, theirs], masks)
        for (name, mask), ((first, second), doubts) in zip(bins, parts, strict=True):
            pair = Pair(first, second, one_draw=whole.one_draw, doubts=[*whole.doubts, *doubts])
            values, (low, high) = traits[name][mask], pair.interval()
            yield where | {
                **{"by": name, "least": float(values.min()), "most": float(values.max())},
                **{"rows": len(values), "metric": kind.row_metric},
                **{"score": first.mean, "other_score": second.mean},
                **{"gain": pair.gain.points, "low": low, "high": high},
            }


def _range(row: Any, between: str) -> str:
    form = "{:,.0f}" if row.by == LENGTH else "{:.0%}"
    least, most = form.format(row.least), form.format(row.most)
    return most if least == most else least.rstrip("%") + between + most


def _sheets(audit: Tables) -> Iterator[Sheet]:
    for against, own in () if audit.slices.empty else audit.slices.groupby("against", sort=False):
        rival, columns = RIVALS[str(against)], _columns(str(against).capitalize())
        own = own.assign(opens=~own.duplicated(["encoder", "task", "by"]))
        caption = (
            f"The encoder against {rival}, by the mean of the rows' own scores: for a correlation, "
            "their part in that of the whole task. Word overlap is the share of the shorter "
            "text's terms that the other has too; for a query, with its closest relevant document. "
            "Intervals are 95%, not corrected for their number."
        )
        title, blocks = f"By length and overlap, against {rival}", by_encoder(own)
        yield sheet_of(audit, f"slices-{against}", title, caption, blocks, columns, 2)


def _columns(rival: str) -> Columns:
    return {
        "Task": lambda row: f"{row.task} ({row.metric})" if row.opens else "",
        "By": lambda row: _TRAITS[row.by] if row.opens else "",
        "Range": lambda row: _range(row, " to "),
        "Rows": lambda row: f"{row.rows:,}",
        rival: lambda row: number(row.other_score),
        "Encoder": lambda row: number(row.score),
        "Gain": lambda row: signed(row.gain),
        "Interval": lambda row: span(row.low, row.high),
    }


def _draw(audit: Tables) -> Figure:
    groups = audit.slices.groupby(["task", "by"], sort=False)
    across = min(_PANELS_ACROSS + (len(groups) % _PANELS_ACROSS == 1), len(groups))
    down = math.ceil(len(groups) / across)
    figure = Figure(figsize=(max(6, 3.2 * across), 0.9 + 2.4 * down), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False).ravel()
    colours = dict(zip(audit.titles, cycle(COLOURS)))
    for axes, (_, own) in zip(panels, groups, strict=False):
        _draw_panel(axes, own, colours)
    for unused in panels[len(groups) :]:
        unused.remove()
    keys = [Line2D([], [], color=c, lw=2.5, label=shortened(t, 60)) for t, c in colours.items()]
    keys += [
        Line2D([], [], color="0.3", ls="", label=f"over {RIVALS[name]}", **_style(name, "0.3"))
        for name in audit.slices["against"].unique()
    ]
    legend(figure, audit, keys, 3)
    figure.supxlabel("Lines: 95% intervals. Faint: too few rows for one.", fontsize="small")
    return figure


def _style(against: str, colour: str) -> dict[str, Any]:
    return {"marker": _MARKERS[against], "ms": 5, "mfc": "white" if against == "base" else colour}


def _draw_panel(axes: Axes, table: pd.DataFrame, colours: dict[str, str]) -> None:
    lines = table.groupby(["encoder", "against"], sort=False)
    for place, ((title, against), own) in enumerate(lines):
        x = np.arange(len(own)) + (place - (len(lines) - 1) / 2) * 0.5 / len(lines)
        colour = colours[str(title)]
        axes.vlines(x, own["low"], own["high"], color=colour, lw=1.5)
        axes.plot(x, own["gain"], color=colour, lw=0.5)
        has_interval, style = own["low"].notna().to_numpy(), _style(str(against), colour)
        for mask, alpha in (has_interval, 1.0), (~has_interval, 0.35):
            axes.plot(x[mask], own["gain"][mask], color=colour, ls="", alpha=alpha, **style)
    bins = [*table.drop_duplicates("least").itertuples()]
    axes.axhline(0, color="0.2", lw=0.8)
    axes.grid(axis="y")
    axes.set_xticks(range(len(bins)), [_range(row, "–") for row in bins], fontsize="small")
    axes.set(xlim=(-0.5, len(bins) - 0.5), xlabel=_TRAITS[table["by"].iloc[0]])
    axes.set(title=shortened(table["task"].iloc[0], 34), ylabel=f"Gain in {bins[0].metric}")


SECTION = Section(
    tables={"slices": _rows},
    sheets=_sheets,
    plots=[Plot("slices", _TITLE, _draw, lambda audit: not audit.slices.empty)],
)
