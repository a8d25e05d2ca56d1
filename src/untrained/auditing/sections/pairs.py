"""Every two encoders, on the same test rows."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import pandas as pd

from untrained.auditing.intervals import ALPHA, holm
from untrained.auditing.measured import Measured
from untrained.auditing.outcomes import outcomes
from untrained.auditing.over_tasks import widened
from untrained.auditing.pairs import NO_DIFFERENCE, Pair, Record
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import MOST_LINES, Columns, average_label, sheet_of, tally_column
from untrained.auditing.tables import Tables
from untrained.auditing.wording import short_names, signed, span
from untrained.reporting.sheets import Sheet

_FEW = 3  # encoders; for more, a terminal has only their ranking
_CAPTION = "Paired on the same test rows. All tests and intervals are Holm-corrected together."
_OVER_TASKS = "Over tasks: the interval with other tasks like these, corrected for the pairs."


def rows(measured: Measured) -> Iterator[Record]:
    by_names: dict[tuple[str, str], dict[str, Pair]] = {}
    tallies = {}
    for first, second in combinations(measured.evidences, 2):
        for case, other in zip(measured.cases(first), measured.cases(second), strict=True):
            by_names.setdefault((first.title, second.title), {})[case.task] = case.beside(other.own)
            tallies[first.title, second.title, case.task] = outcomes(case, other.own)
    for row in compared(by_names):
        yield row | tallies.get((row["encoder"], row["other"], row["task"]), {})


def compared(by_names: Mapping[tuple[str, str], Mapping[str, Pair]]) -> Iterator[Record]:
    """On each task and on average, with all the tests corrected together.

    All averages are over the same tasks if they can be, so that they put the encoders in one order.
    """
    doubted = {task for own in by_names.values() for task, pair in own.items() if pair.doubts}
    tests: list[tuple[Record, Pair, Mapping[str, Pair]]] = []
    for (encoder, other), own in by_names.items():
        names: Record = {"encoder": encoder, "other": other}
        tests += [(names | {"task": task}, pair, {}) for task, pair in own.items()]
        if len(own) > 1:
            shared = {task: pair for task, pair in own.items() if task not in doubted} or own
            tests.append((names | {"task": None}, Pair.average([*shared.values()]), shared))
    corrections = holm([pair.p for _, pair, _ in tests])
    for (row, pair, averaged), corrected in zip(tests, corrections, strict=True):
        row |= {"score": pair.first.mean, "other_score": pair.second.mean} | pair.judged(*corrected)
        low, high = widened(averaged, ALPHA / len(by_names))
        # In this order, NaN stays. More tests correct the first interval, which may be the wider.
        low, high = min(low, row["low"]), max(high, row["high"])
        yield row | {"low_over_tasks": low, "high_over_tasks": high}


def _is_long(audit: Tables) -> bool:
    return len(audit.pairs) > MOST_LINES and audit.pairs["task"].hasnans


def _columns(audit: Tables, before: Columns, after: Columns) -> Columns:
    short = short_names(audit.titles)
    return {
        "Encoder": lambda row: short[row.encoder],
        "Against": lambda row: short[row.other],
        **before,
        "Difference": lambda row: signed(row.gain),
        "Interval": lambda row: span(row.low, row.high),
        **after,
        "Verdict": lambda row: row.verdict,
    }


def _on_each_task(audit: Tables, title: str) -> Sheet:
    pairs = audit.pairs.fillna({"task": average_label(audit)})
    blocks = [own for _, own in pairs.groupby(["encoder", "other"], sort=False)]
    columns = _columns(audit, {"Task": lambda row: row.task}, tally_column(audit.pairs))
    return sheet_of(audit, "pairs", title, _CAPTION, blocks, columns, 3)


def _on_average(audit: Tables) -> Sheet:
    is_average = audit.pairs["task"].isna()
    counts: pd.Series = audit.pairs[~is_average].value_counts(["encoder", "other", "verdict"])
    verdicts = "better", NO_DIFFERENCE, "worse"
    more: Columns = {
        "Tasks": lambda row: "/".join(
            str(counts.get((row.encoder, row.other, verdict), 0)) for verdict in verdicts
        )
    }
    notes = ["Tasks: on how many it is better, not distinguishable, and worse."]
    if audit.pairs["low_over_tasks"].notna().any():
        more = {"Over tasks": lambda row: span(row.low_over_tasks, row.high_over_tasks)} | more
        notes.append(_OVER_TASKS)
    title, columns = "Between the encoders, on average", _columns(audit, {}, more)
    return sheet_of(
        audit, "averages", title, _CAPTION, [audit.pairs[is_average]], columns, 2, notes
    )


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if not audit.pairs.empty and not _is_long(audit):
        yield _on_each_task(audit, "Between the encoders")
    elif _is_long(audit) and len(audit.titles) <= _FEW:
        yield _on_average(audit)


def _many_averages(audit: Tables) -> Iterator[Sheet]:
    if _is_long(audit) and len(audit.titles) > _FEW:
        yield _on_average(audit)


def _appendix(audit: Tables) -> Iterator[Sheet]:
    if _is_long(audit):
        yield _on_each_task(audit, "Between the encoders, on each task")


SECTION = Section(tables={"pairs": rows}, sheets=_sheets, reach="terminal")
MANY_AVERAGES = Section(sheets=_many_averages)
ON_EACH_TASK = Section(sheets=_appendix, reach="page")
