"""An audit's pictures. Shapes and dashes tell things apart without colour."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter, StrMethodFormatter

from untrained.auditing.runs import ENCODER
from untrained.auditing.summary import shown
from untrained.auditing.tables import Tables
from untrained.reporting.figures import shortened
from untrained.results.summary import SYNTHETIC

_COLOURS = ("#14557f", "#d98a00", "#2e8b57", "#a4373a", "#6a51a3", "#555555")
_ROLES: dict[str, tuple[str, dict[str, Any]]] = {  # by column
    "score": ("encoder", {"marker": "o"}),
    "baseline_score": ("best baseline", {"marker": "D", "mfc": "white", "ms": 5}),
    "random_weights_table_kept": ("random weights, table kept", {"marker": "+"}),
    "random_weights": ("random weights, new table", {"marker": "x", "ms": 5}),
}
_LINES = ({"marker": "o", "ls": "-"}, {"marker": "s", "ls": "--"}, {"marker": "^", "ls": ":"})
_GUESSING: dict[str, Any] = {"color": "0.3", "ls": "-.", "lw": 0.8}
_PANELS_ACROSS = 4
PLOTS = ("audit", "free", "cost", "curve", "layers")  # all that `plots_of` can give


def plots_of(audit: Tables) -> dict[str, tuple[str, Callable[[Tables], Figure]]]:
    """By the file's name, what each picture shows and how it is drawn."""
    possible = {
        "audit": (True, "Scores, and gains with their intervals", scores_and_gains),
        "free": (
            audit.kinds["kind"].nunique() > 1,
            "The free share of each kind of task",
            free_by_kind,
        ),
        "cost": ((audit.costs["model"] != ENCODER).any(), "Score against speed", score_by_speed),
        "curve": (not audit.curve.empty, "Score against training rows", score_by_rows),
        "layers": (not audit.layers.empty, "Score against the layer", score_by_layer),
    }
    assert tuple(possible) == PLOTS
    return {name: (title, draw) for name, (wanted, title, draw) in possible.items() if wanted}


def _legend(figure: Figure, audit: Tables, keys: Sequence[Any], across: int) -> None:
    title = SYNTHETIC if audit.about["synthetic"] else None
    figure.legend(
        handles=keys, loc="outside upper center", ncols=across, frameon=False, title=title
    )


def _rows_for_each_encoder(
    audit: Tables, table: pd.DataFrame, key: str, panels: int
) -> tuple[Figure, Sequence[Axes], list[tuple[float, str, Any]], list[Line2D]]:
    """A line of the figure for each value of `key`, and each row's height and colour."""
    names, count = list(table[key].unique()), len(audit.titles)
    height = 1.5 + 0.1 * count + len(names) * (0.18 + 0.16 * count)
    figure = Figure(figsize=(4 + 2.5 * panels, height), layout="constrained")
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    axes[0].set_yticks(range(len(names)), [shortened(name, 28) for name in names])
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    for panel in axes:
        panel.grid(axis="x")
    colours = dict(zip(audit.titles, cycle(_COLOURS)))
    shifts = dict(
        zip(audit.titles, (np.arange(count) - (count - 1) / 2) * 0.7 / count, strict=True)
    )
    placed = [
        (names.index(getattr(row, key)) + shifts[row.encoder], colours[row.encoder], row)
        for row in table.itertuples()
    ]
    keys = [Line2D([], [], color=c, lw=2.5, label=shortened(t, 60)) for t, c in colours.items()]
    return figure, axes, placed, keys


def scores_and_gains(audit: Tables) -> Figure:
    table = audit.main(audit.gains)
    if table["task"].nunique() > 1:
        table = pd.concat([table, audit.main(audit.average).assign(task="Average")])
    figure, (scores, gains), placed, keys = _rows_for_each_encoder(audit, table, "task", 2)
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
    _legend(figure, audit, keys, 3)
    return figure


def free_by_kind(audit: Tables) -> Figure:
    figure, (axes,), placed, keys = _rows_for_each_encoder(
        audit, audit.main(audit.kinds), "kind", 1
    )
    for place, colour, row in placed:
        if not np.isnan(row.free):
            axes.barh(place, row.free, 0.62 / len(audit.titles), color=colour)
            axes.hlines(place, row.free_low, row.free_high, color="black", lw=1.2)
            axes.text(row.free_high + 0.01, place, f"{row.free:.0%}", va="center")
    axes.set_xlim(0, 1.09)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Share of the lead over guessing that needs no training, with its 95% interval")
    _legend(figure, audit, keys, 2)
    return figure


def score_by_speed(audit: Tables) -> Figure:
    figure = Figure(figsize=(7.5, 0.7 + 2.6 * len(audit.titles)), layout="constrained")
    panels = figure.subplots(len(audit.titles), sharex=True, squeeze=False)[:, 0]
    for axes, (title, own) in zip(panels, audit.costs.groupby("encoder", sort=False), strict=True):
        for row, colour, marker in zip(own.itertuples(), cycle(_COLOURS), cycle("osD^vPX")):
            label = f"{row.model}, {row.megabytes:.3g} MB" if row.megabytes > 0 else row.model
            axes.plot(row.sentences_per_second, row.score, marker, color=colour, label=label)
            lowest = row.score + row.behind - row.at_most
            axes.vlines(row.sentences_per_second, lowest, row.score, color=colour, lw=1)
        if (within := audit.about["within"]) is not None:
            enough = own.loc[own["model"] == ENCODER, "score"].item() - within
            axes.axhline(enough, color="0.3", ls="--", lw=1, label=f"{within:g} points behind")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        axes.set(title=shortened(str(title), 70), ylabel="Average test score", xscale="log")
        axes.margins(0.1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        _plain_numbers(axes)
    panels[-1].set_xlabel("Texts encoded a second. A line shows how far a baseline may be behind.")
    if audit.about["synthetic"]:
        figure.suptitle(SYNTHETIC)
    return figure


def _plain_numbers(axes: Axes) -> None:
    axes.grid(True)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.minorticks_off()


def _panels(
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
        for model, colour, line in zip(models, cycle(_COLOURS), cycle(_LINES))
    }
    for axes, ((title, task), own) in zip(panels, groups, strict=False):
        for model, line in own.groupby("model", sort=False):
            draw(axes, line, styles[model])
        who = shortened(str(title).rpartition("/")[2], 34)
        axes.set(title=f"{who}\n{shortened(str(task), 34)}", xlabel=x, ylabel="Test score")
    for unused in panels[len(groups) :]:
        unused.remove()
    lines = [Line2D([], [], label=shown(model), **own) for model, own in styles.items()]
    _legend(figure, audit, [*lines, *keys], 3)
    return figure


def score_by_rows(audit: Tables) -> Figure:
    def draw(axes: Axes, line: pd.DataFrame, style: dict[str, Any]) -> None:
        sizes = line["train_size"]
        axes.plot(sizes, line["score"], **style)
        axes.fill_between(sizes, line["low"], line["high"], color=style["color"], alpha=0.15, lw=0)
        axes.set_xscale("log")
        axes.set_xticks([*sizes[sizes * 2 < sizes.max()], sizes.max()])
        _plain_numbers(axes)

    families = audit.curve["model"].str.replace(r" (mean|max).*", "", regex=True)
    return _panels(
        audit, audit.curve.assign(model=families), "Training rows (bands: 95% intervals)", draw
    )


def score_by_layer(audit: Tables) -> Figure:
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
    return _panels(audit, audit.layers, "Layer (0: the embeddings)", draw, keys)
