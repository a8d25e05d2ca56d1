"""What to ship: each model with smaller vectors, and fused with BM25, against itself as it is."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.figure import Figure

from untrained.auditing.intervals import ALPHA, Resampled, holm
from untrained.auditing.measured import Measured
from untrained.auditing.pairs import NO_VERDICT, Case, Pair, Record
from untrained.auditing.plots import COLOURS, stacked_panels
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.sheets import (
    MOST_LINES,
    Columns,
    by_encoder,
    labelled,
    score_label,
    sheet_of,
)
from untrained.auditing.tables import Tables
from untrained.auditing.wording import in_points, short_names, signed, span
from untrained.reporting.figures import shortened
from untrained.reporting.sheets import MISSING, Sheet, Text, number
from untrained.results.tuning import counted

if TYPE_CHECKING:  # which spares a saved audit's pages the import of torch
    from untrained.auditing.variants import Variant


def _rows(measured: Measured) -> Iterator[Record]:
    """For each task, then for the average: the model as it is, and each variant against it."""
    for evidence in measured.evidences:
        if len(evidence.variants) > 1:
            cases = measured.cases(evidence)
            for task, own in [*((case.task, [case]) for case in cases), (None, cases)]:
                where = {"encoder": evidence.title, "task": task}
                yield from (where | row for row in _compared(evidence.variants, own))


def _compared(variants: Sequence["Variant"], cases: Sequence[Case]) -> Iterator[Record]:
    """`at_most` is the upper end of the full model's lead.

    It is corrected for the number of variants, since the smallest one that passes is then picked.
    """
    scored = {run.model.title for case in cases for run in case.runs("variant")}
    full, others = variants[0], [one for one in variants if one.title in scored]
    if not others:
        return
    each = {case: [_change(case, one) for one in others] for case in cases}
    # All rows average over the same tasks.
    cases = [case for case in cases if not any(pair.doubts for pair in each[case])] or cases
    score = fmean(case.resampler(case.own).mean for case in cases)
    pairs = [_average([each[case][place] for case in cases]) for place in range(len(others))]
    yield _described(full) | {"score": score, "gain": 0.0, "verdict": "", "reason": ""}
    for variant, pair, corrected in zip(others, pairs, holm([x.p for x in pairs]), strict=True):
        row = _described(variant) | {"score": score + pair.gain.points} | pair.judged(*corrected)
        yield row | {"at_most": -pair.interval(ALPHA / len(others))[0]}


def _described(variant: "Variant") -> Record:
    vectors = {"dim": variant.dim or math.nan, "precision": variant.precision}
    return {"variant": variant.title, **vectors, "fused": variant.fused, "bytes": variant.bytes}


def _change(case: Case, variant: "Variant") -> Pair:
    """The variant minus the model, run by run, so that the luck of a training run cancels.

    Where a task ranks no documents, a fused variant is just its vectors.
    """
    titles = variant.title, replace(variant, fused=False).title
    found = ([run for run in case.runs("variant") if run.model.title == one] for one in titles)
    by_draw = {(run.training, run.seed): run for run in next(filter(None, found), case.own)}
    runs = [by_draw[run.training, run.seed] for run in case.own]
    own, other = case.resampler(case.own), case.resampler(runs)
    change = Resampled(other.scores - own.scores, other.shifts - own.shifts, own.unseen)
    nothing = replace(Resampled.constant(0), unseen=own.unseen)
    return Pair(change, nothing, doubts=case.beside(runs).doubts)


def _average(pairs: Sequence[Pair]) -> Pair:
    """Over all of them, so with the doubts of any."""
    doubts = [*dict.fromkeys(doubt for pair in pairs for doubt in pair.doubts)]
    return replace(Pair.average([replace(pair, doubts=()) for pair in pairs]), doubts=doubts)


def _averages(audit: Tables) -> list[pd.DataFrame]:
    table = audit.variants
    return [] if table.empty else by_encoder(table[table["task"].isna()])


def _sentences(audit: Tables) -> Iterator[str]:
    for own in _averages(audit):
        full, *others = own.itertuples()
        if audit.about["within"] is not None and any(row.bytes < full.bytes for row in others):
            yield _smallest(audit, own, audit.about["within"])
        fused = next((row for row in others if row.fused), None)
        if fused and fused.verdict != NO_VERDICT:
            yield (
                f"Fused with BM25, {full.encoder} scores {number(fused.score)} against "
                f"{number(full.score)}{' on average' if len(audit.about['data']) > 1 else ''}: "
                f"{signed(fused.gain)} ({span(fused.low, fused.high)}), {fused.verdict}."
            )


def _smallest(audit: Tables, own: pd.DataFrame, within: float) -> str:
    full, margin = next(own.itertuples()), in_points(within)
    smaller = own[own["bytes"] < full.bytes].dropna(subset="at_most")
    enough = smaller[smaller["at_most"] <= within]
    if enough.empty:
        sentence = f"No smaller vectors are shown to be within {margin} of {full.encoder}."
        # With few test rows, even vectors that change no answer do not pass.
        by_doubt = smaller.assign(doubt=smaller["at_most"].round(1)).sort_values(["doubt", "bytes"])
        for row in by_doubt.head(1).itertuples():
            sentence += f" The closest are {row.variant}. {_what_changes(row)}"
        return sentence
    row, *larger = enough.sort_values(["bytes", "fused", "at_most"]).itertuples()
    sentence = (
        f"The smallest vectors shown to be within {margin} of {full.encoder} are {row.variant}, "
        f"with {counted(int(row.bytes), 'byte')} in place of {full.bytes:,.0f}. "
        + _what_changes(row)
    )
    tasks = audit.variants.dropna(subset="task")
    tasks = tasks[tasks["encoder"] == row.encoder]
    if len(audit.about["data"]) > 1:
        same = tasks[(tasks["dim"] == row.dim) & (tasks["precision"] == row.precision)]
        same = same[same["fused"] <= row.fused].drop_duplicates("task", keep="last")
        worst = next(same.nsmallest(1, "gain").itertuples())
        sentence += f" That is an average; they do worst on {worst.task}, {signed(worst.gain)}."
    if row.fused and (plain := next((one for one in larger if not one.fused), None)):
        size = counted(int(plain.bytes), "byte")
        sentence += f" Without BM25 they are {plain.variant}, with {size}."
    return sentence


def _what_changes(row: Any) -> str:
    return f"They change the score by {signed(row.gain)}, and at worst by {signed(-row.at_most)}."


def _bytes(row: Any) -> str:
    return MISSING if math.isnan(row.bytes) else f"{row.bytes:,.0f}"


_COLUMNS: Columns = {
    "Vectors": lambda row: row.variant,
    "Bytes": _bytes,
    "Score": lambda row: number(row.score),
    "Difference": lambda row: row.verdict and signed(row.gain),
    "Interval": lambda row: row.verdict and span(row.low, row.high),
    "Verdict": lambda row: row.verdict,
}
_DIFFERS = "†"
_CAPTION = (
    "Each row against the model as it is, in the first row, on the same test rows. Intervals are "
    "95%, Holm-corrected over the rows. Bytes are those of one vector, without BM25's index."
)


def _notes(blocks: Sequence[pd.DataFrame]) -> list[str]:
    reasons = (reason for block in blocks for reason in block["reason"] if reason)
    return [f"No verdict: {reason}." for reason in dict.fromkeys(reasons)]


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if blocks := _averages(audit):
        several = len(audit.about["data"]) > 1
        title = "What to ship, on average over the tasks" if several else "What to ship"
        yield sheet_of(audit, "variants", title, _CAPTION, blocks, _COLUMNS, 1, _notes(blocks))


def _side_by_side(audit: Tables) -> Iterator[Sheet]:
    """Where the rows of all models are too many to read at a glance."""
    blocks, short = _averages(audit), short_names(audit.titles)
    if sum(map(len, blocks)) <= MOST_LINES:
        return
    header, lines = ["Vectors"], defaultdict[str, dict[int, list[Text]]](dict)
    for place, own in enumerate(blocks):
        full = next(own.itertuples())
        header += ["Bytes", short[str(full.encoder)]]
        for row in own.itertuples():
            score = Text(number(row.score), marks=_DIFFERS * (row.verdict in ("better", "worse")))
            lines[_relative_title(row, full)][place] = [Text(_bytes(row)), score]
    gap = [Text("")] * 2
    block = [
        [Text(title), *(text for place in range(len(blocks)) for text in own.get(place, gap))]
        for title, own in lines.items()
    ]
    several = len(audit.about["data"]) > 1
    caption = "Scores on average over the tasks." if several else "Test scores."
    notes = [f"{_DIFFERS} Shown to differ from the model as it is. Bytes are those of one vector."]
    yield labelled(audit, Sheet("sizes", "The models by size", caption, header, 1, [block], notes))


def _relative_title(row: Any, full: Any) -> str:
    """The same for models of different widths."""
    if math.isnan(row.dim):
        return str(row.variant)
    divisor = int(full.dim // row.dim)
    width = "full width" if divisor == 1 else f"1/{divisor} width"
    return f"{width}, {row.precision}" + " + BM25" * row.fused


def _sheets_by_task(audit: Tables) -> Iterator[Sheet]:
    if not audit.variants.empty and len(audit.about["data"]) > 1:
        blocks = [own for _, own in audit.variants.groupby(["encoder", "task"], sort=False)]
        columns: Columns = {"Task": lambda row: "" if row.verdict else row.task, **_COLUMNS}
        title = "What to ship, on each task"
        yield sheet_of(audit, "variants-tasks", title, _CAPTION, blocks, columns, 2, _notes(blocks))


def _with_several_sizes(audit: Tables) -> list[pd.DataFrame]:
    return [own for own in _averages(audit) if own["bytes"].nunique() > 1]


def _draw(audit: Tables) -> Figure:
    blocks = _with_several_sizes(audit)
    x = "Bytes a vector. A bar is the interval of the difference from the model."
    figure, panels = stacked_panels(audit, len(blocks), 2.8, x)
    for axes, own in zip(panels, blocks, strict=True):
        full = next(own.itertuples())
        colours = dict(zip(own["precision"].unique(), COLOURS, strict=False))
        for (fused, precision), line in own.groupby(["fused", "precision"], sort=False):
            colour, label = colours[precision], f"{precision} + BM25" if fused else precision
            style = "s--" if fused else "o-"
            axes.plot(line["bytes"], line["score"], style, color=colour, label=label, ms=4, lw=1)
            ends = full.score + line["low"], full.score + line["high"]
            axes.vlines(line["bytes"], *ends, color=colour, lw=1, alpha=0.5)
        if (within := audit.about["within"]) is not None:
            label = f"{in_points(within)} behind"
            axes.axhline(full.score - within, color="0.3", ls=":", lw=1, label=label)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        axes.set(title=shortened(str(full.encoder), 70), ylabel=score_label(audit))
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:,g}")
    return figure


SECTION = Section(
    tables={"variants": _rows},
    sentences=_sentences,
    sheets=_sheets,
    plots=[Plot("size", "Score against size", _draw, lambda one: bool(_with_several_sizes(one)))],
    reach="terminal",
)
SIDE_BY_SIDE = Section(sheets=_side_by_side, reach="terminal")
BY_TASK = Section(sheets=_sheets_by_task, reach="page")
