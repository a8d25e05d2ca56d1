"""Each family of baselines as a cheap stand-in for the encoder: how fast, and how far behind."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from untrained.auditing.intervals import ALPHA
from untrained.auditing.measured import Measured
from untrained.auditing.pairs import Case, Pair, Record
from untrained.auditing.plots import (
    COLOURS,
    plain_numbers,
    stacked_panels,
)
from untrained.auditing.runs import ENCODER, Evidence, Model
from untrained.auditing.sections.section import Plot, Section
from untrained.auditing.sheets import Columns, by_encoder, score_label, sheet_of
from untrained.auditing.tables import Tables
from untrained.auditing.wording import in_points, listed, points, signed
from untrained.reporting.figures import shortened
from untrained.reporting.sheets import Sheet, number


def _rows(measured: Measured) -> Iterator[Record]:
    for evidence in measured.evidences:
        cases = measured.cases(evidence)
        yield from _rows_of(evidence, [one for one in cases if not one.resampler.doubts()] or cases)


def _rows_of(evidence: Evidence, cases: Sequence[Case]) -> Iterator[Record]:
    """Averages over the tasks, with each family's best setting on each.

    `at_most` is the upper end of the encoder's lead, corrected for the number of families, since
    the fastest one that passes is then picked.
    """
    timed: dict[str, dict[str, Model]] = {}
    for model, task in evidence.costs:
        if task in [case.task for case in cases]:
            timed.setdefault(model.family or model.title, {})[task] = model
    timed = {family: own for family, own in timed.items() if len(own) == len(cases)}
    score = fmean(case.resampler(case.own).mean for case in cases)
    for family, models in timed.items():
        costs = [evidence.costs[model, task] for task, model in models.items()]
        behind, at_most, worst = 0.0, math.nan, (math.nan, "")
        if family != ENCODER:
            pairs = {case.task: case.against(models[case.task]) for case in cases}
            behind = fmean(pair.gain.points for pair in pairs.values())
            worst = max((pair.gain.points, task) for task, pair in pairs.items())
            has_seeds = all(models[case.task] in case.finalists for case in cases)
            if has_seeds and not any(pair.doubts for pair in pairs.values()):
                at_most = Pair.average([*pairs.values()]).interval(ALPHA / (len(timed) - 1))[1]
        size = max(cost["bytes"] for cost in costs)
        yield {
            "encoder": evidence.title,
            "model": family,
            "settings": ", ".join(dict.fromkeys(model.title for model in models.values())),
            "score": score - behind,
            "behind": behind,
            "at_most": at_most,
            "worst_task": worst[1] or None,
            "worst_behind": worst[0],
            "sentences_per_second": 1 / fmean(cost["seconds_per_text"] for cost in costs),
            "megabytes": size / 1e6 or math.nan,  # an object's is unknown
        }


def _sentences(audit: Tables) -> Iterator[str]:
    if (within := audit.about["within"]) is not None:
        found = {title: _cheapest(audit, title, within) for title in audit.titles}
        yield from filter(None, found.values())
        if others := listed([title for title, own in found.items() if not own], "or"):
            yield f"No faster baseline is shown to be within {in_points(within)} of {others}."


def _cheapest(audit: Tables, title: str, within: float) -> str | None:
    costs = audit.costs[audit.costs["encoder"] == title].set_index("model")
    speeds, margin = costs["sentences_per_second"], in_points(within)
    enough = costs[(costs["at_most"] <= within) & (speeds > speeds[ENCODER])]
    if enough.empty:
        return None
    row = next(enough.sort_values("sentences_per_second", ascending=False).itertuples())
    name = row.Index if row.Index == row.settings else f"{row.Index} ({row.settings})"
    sentence = (
        f"The fastest baseline shown to be within {margin} of {title} is {name}, "
        f"at {row.sentences_per_second / speeds[ENCODER]:,.1f} times its speed. "
        f"The encoder's lead is {signed(row.behind)}, and at most {signed(row.at_most)}."
    )
    if len(audit.about["data"]) == 1:
        return sentence
    largest = f"{row.worst_task}, {signed(row.worst_behind)}"
    return f"{sentence} That is an average; it is largest on {largest}."


def _has_baselines(audit: Tables) -> bool:
    return bool((audit.costs["model"] != ENCODER).any())


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if not _has_baselines(audit):
        return
    columns: Columns = {
        "Encoding": lambda row: row.model,
        "Score": lambda row: number(row.score),
        "Behind": lambda row: "" if row.model == ENCODER else signed(row.behind),
        "At most": lambda row: "" if row.model == ENCODER else signed(row.at_most),
        "Texts a second": lambda row: f"{row.sentences_per_second:,.0f}",
        "MB": lambda row: "<0.1" if row.megabytes < 0.1 else points(row.megabytes),
    }
    caption = (
        "Averages over the tasks, with each baseline's best setting on each. Behind is the "
        "encoder's lead in points. At most is the upper end of its 95% interval, corrected for the "
        "number of baselines, and given only for those that were run on every seed. Speed is "
        "measured from raw text on a sample; sizes include word vectors."
    )
    yield sheet_of(audit, "costs", "Score and speed", caption, by_encoder(audit.costs), columns, 1)


def _draw(audit: Tables) -> Figure:
    x = "Texts encoded a second. A line shows how far a baseline may be behind."
    figure, panels = stacked_panels(audit, len(audit.titles), 2.6, x)
    for axes, (title, own) in zip(panels, audit.costs.groupby("encoder", sort=False), strict=True):
        for row, colour, marker in zip(own.itertuples(), cycle(COLOURS), cycle("osD^vPX")):
            label = f"{row.model}, {row.megabytes:.3g} MB" if row.megabytes > 0 else row.model
            axes.plot(row.sentences_per_second, row.score, marker, color=colour, label=label)
            lowest = row.score + row.behind - row.at_most
            axes.vlines(row.sentences_per_second, lowest, row.score, color=colour, lw=1)
        if (within := audit.about["within"]) is not None:
            enough = own.loc[own["model"] == ENCODER, "score"].item() - within
            axes.axhline(enough, color="0.3", ls="--", lw=1, label=f"{in_points(within)} behind")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        axes.set(title=shortened(str(title), 70), ylabel=score_label(audit), xscale="log")
        axes.margins(0.1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        plain_numbers(axes)
    return figure


SECTION = Section(
    tables={"costs": _rows},
    sentences=_sentences,
    sheets=_sheets,
    plots=[Plot("cost", "Score against speed", _draw, _has_baselines)],
    reach="terminal",
)
