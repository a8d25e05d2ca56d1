"""Scores against the number of training rows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from untrained.auditing.intervals import Resampled
from untrained.auditing.measured import Measured
from untrained.auditing.pairs import ONE_SEED, Case, Pair, Record
from untrained.auditing.plots import (
    line_panels,
    plain_numbers,
)
from untrained.auditing.runs import ENCODER, Run, by_model, unfitted
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.sheets import Columns, by_encoder, sheet_of
from untrained.auditing.tables import Tables
from untrained.auditing.wording import points, shown
from untrained.probes.protocol import Protocol
from untrained.reporting.sheets import MISSING, Sheet, number
from untrained.tasks.task import Task


def training_rows(task: Task, protocol: Protocol) -> int:
    """How many rows a classifier gets when it gets them all."""
    count = len(task.splits["train"])
    return count if "test" in task.splits else count - math.ceil(count / protocol.kfold)


def _rows(measured: Measured) -> Iterator[Record]:
    """Intervals cover the test rows and the seeds, and so the draw of the training rows."""
    for case in measured.every_case():
        resampled, lines = case.resampler, _lines(case)
        for title, line in lines.items():
            means = [resampled(runs).mean for runs in line.values()]
            for (size, runs), mean in zip(line.items(), means, strict=True):
                doubts = [*resampled.doubts(), *unfitted(runs)]
                doubts += [ONE_SEED] if len(case.evidence.seeds) == 1 else []
                low, high = Pair(resampled(runs), Resampled.constant(0), doubts=doubts).interval()
                own = lines[ENCODER][size]
                lead = Pair(resampled(own), resampled(runs), doubts=[*doubts, *unfitted(own)])
                needed = rows_to_reach(lead.first.mean, [*line], means)
                yield {
                    **{"encoder": case.evidence.title, "task": case.task, "model": title},
                    **{"train_size": size, "score": mean, "high": high},
                    "low": np.maximum(low, min(0, mean)),
                    "is_behind": lead.interval()[0] > 0,
                    "rows_to_match": math.nan if title == ENCODER else needed,
                }


def _lines(case: Case) -> dict[str, dict[int, list[Run]]]:
    """Each model's runs by their training rows, up to all of them."""
    lines: dict[str, dict[int, list[Run]]] = {}
    for run in sorted(case.runs("curve"), key=lambda run: run.at):
        lines.setdefault(run.model.title, {}).setdefault(run.at, []).append(run)
    for model, runs in by_model(case.runs("score")).items():
        if model.title in lines:
            kind = case.resampler.kind
            lines[model.title][training_rows(kind.task, kind.protocol)] = runs
    return lines


def rows_to_reach(score: float, sizes: Sequence[int], scores: Sequence[float]) -> float:
    """Where a curve first reaches `score`, between sizes on a log scale; NaN if it never does."""
    for place, reached in enumerate(scores):
        if reached >= score:
            around = slice(max(0, place - 1), place + 1)
            return round(float(np.exp(np.interp(score, scores[around], np.log(sizes[around])))))
    return math.nan


def _sentences(audit: Tables) -> list[str]:
    """How many labels each baseline needs, at a small size at which it is shown to be behind."""
    lines: list[str] = []
    if audit.curve.empty:
        return lines
    for (title, task, model), own in audit.curve.groupby(["encoder", "task", "model"], sort=False):
        behind, name = own[:-1][own["is_behind"][:-1]], shown(str(model))
        if behind.empty and model != ENCODER:
            lines.append(f"On {task}, {name} is not shown to need more labelled rows than {title}.")
        elif not behind.empty:
            row, needs = (
                behind.iloc[min(1, len(behind) - 1)],
                f"more than {own['train_size'].max():,}",
            )
            if not math.isnan(row.rows_to_match):
                needs = f"about {row.rows_to_match:,.0f}"
            lines.append(
                f"On {task}, {name} needs {needs} labelled rows to reach what {title} scores "
                f"with {row.train_size:,}."
            )
    return lines


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if audit.curve.empty:
        return
    columns: Columns = {
        "Task": lambda row: row.task,
        "Features": lambda row: shown(row.model),
        "Training rows": lambda row: f"{row.train_size:,}",
        "Score": lambda row: number(row.score),
        "Interval": lambda row: f"{points(row.low)} to {points(row.high)}",
        "Rows to match": lambda row: (
            ""
            if row.model == ENCODER
            else MISSING
            if math.isnan(row.rows_to_match)
            else f"{row.rows_to_match:,.0f}"
        ),
    }
    caption = (
        "Rows to match is how many a baseline needs for the score that the encoder has with this "
        f"many, read off its curve; {MISSING} if all the rows are not enough."
    )
    yield sheet_of(
        audit, "curve", "Score by training rows", caption, by_encoder(audit.curve), columns, 2
    )


def _draw(audit: Tables) -> Figure:
    def draw(axes: Axes, line: pd.DataFrame, style: dict[str, Any]) -> None:
        sizes = line["train_size"]
        axes.plot(sizes, line["score"], **style)
        axes.fill_between(sizes, line["low"], line["high"], color=style["color"], alpha=0.15, lw=0)
        axes.set_xscale("log")
        axes.set_xticks([*sizes[sizes * 2 < sizes.max()], sizes.max()])
        plain_numbers(axes)

    families = audit.curve["model"].str.replace(r" (mean|max).*", "", regex=True)
    return line_panels(
        audit, audit.curve.assign(model=families), "Training rows (bands: 95% intervals)", draw
    )


SECTION = Section(
    tables={"curve": _rows},
    sentences=_sentences,
    sheets=_sheets,
    plots=[Plot("curve", "Score against training rows", _draw, lambda one: not one.curve.empty)],
)
