"""Each measured entry beside the published one, wherever the two measure the same thing."""

import math
from collections.abc import Sequence

import pandas as pd

from untrained.paper.study import MEANINGS
from untrained.reporting.sheets import Sheet, Text, entry_text
from untrained.results.entries import CAVEAT_MARKS, Entry, Table

_POINTS, _DEVIATIONS, _ROUNDING = 1.5, 2, 0.05
_TOLERANCE = "1.5 points or two published deviations"
_VERDICTS = (
    "Agrees: the difference is within two combined deviations, the root of the sum of both "
    f"variances. Close: it is larger, but within {_TOLERANCE}. Higher or lower: it is neither. "
    f"Bold: beyond {_TOLERANCE}, whatever the verdict."
)
_CONDITIONS = (
    "A score is compared only if its data, word vectors, protocol and width are the paper's. A "
    "file that stands for GloVe counts on the tasks where it covers 99% of the tokens."
)
_COLUMNS = ["table", "group", "row", "column", "mean", "std", "marks", "published"]
_COLUMNS += ["published_std", "difference", "verdict", "within_tolerance"]


def compare(tables: Sequence[Table]) -> pd.DataFrame:
    lines = []
    for table in tables:
        for row, column, entry in table.entries():
            if entry.mean is None or not entry.comparable or column not in row.published:
                continue
            mean, std = row.published[column]
            gap = round(entry.mean - mean, 4)
            within = abs(gap) <= max(_POINTS, _DEVIATIONS * (std or 0))
            noise = _DEVIATIONS * math.hypot(entry.std or 0, std or 0) + _ROUNDING
            beyond = "close" if within else "higher" if gap > 0 else "lower"
            verdict = "agrees" if abs(gap) <= noise else beyond
            place = table.title, row.group, row.label, column
            measured = entry.mean, entry.std, entry.symbols
            lines.append((*place, *measured, mean, std, gap, verdict, within))
    return pd.DataFrame(lines, columns=_COLUMNS)


def headline(comparison: pd.DataFrame) -> str:
    if comparison.empty:
        return "No score is compared with the paper."
    within = comparison["within_tolerance"]
    by_table = "; ".join(
        f"{title}: {own.sum()} of {len(own)}" for title, own in within.groupby(comparison["table"])
    )
    marked = sum(bool(MEANINGS.keys() & set(marks)) for marks in comparison["marks"])
    text = (
        f"Scores within {_TOLERANCE} of the paper's: {within.sum()} of the {len(within)} "
        f"compared, or {within.mean():.0%} ({by_table})."
    )
    return (
        f"{text} Compared scores with fewer seeds or settings than the paper's: {marked}."
        if marked
        else text
    )


def comparison_sheet(comparison: pd.DataFrame) -> Sheet:
    lines = comparison.astype(object).where(comparison.notna(), None)
    blocks = [
        [
            [
                *map(Text, [title, f"{line.group} {line.row}".strip(), line.column]),
                entry_text(Entry(line.mean, line.std, marks=dict.fromkeys(line.marks, ""))),
                entry_text(Entry(line.published, line.published_std)),
                Text(f"{line.difference:+.2f}".replace("-", "−")),
                Text(line.verdict, bold=not line.within_tolerance),
            ]
            for line in own.itertuples()
        ]
        for title, own in lines.groupby("table")
    ]
    used = "".join(comparison["marks"])
    meanings = (MEANINGS | CAVEAT_MARKS).items()
    notes = [_VERDICTS, *(f"{mark} {text}." for mark, text in meanings if mark in used)]
    header = ["Table", "Row", "Task", "Measured", "Published", "Difference", "Verdict"]
    title, caption = "Against the paper", f"{headline(comparison)} {_CONDITIONS}"
    return Sheet("comparison", title, caption, header, 3, blocks, notes if blocks else [])
