"""Each measured cell beside the published one, wherever the two measure the same thing."""

import math
from collections.abc import Sequence

import pandas as pd

from untrained.reporting.tables import Table

_POINTS, _DEVIATIONS, _ROUNDING = 1.5, 2, 0.05
_TOLERANCE = "1.5 points or two published deviations"
VERDICTS = (
    "Agrees: the difference is within two combined deviations, the root of the sum of both "
    f"variances. Close: it is larger, but within {_TOLERANCE}. Higher or lower: it is neither. "
    f"Bold: beyond {_TOLERANCE}, whatever the verdict."
)
CONDITIONS = (
    "A cell is compared only if its data, word vectors, protocol and width are the paper's. A "
    "file that stands for GloVe counts on the tasks where it covers 99% of the tokens."
)
_COLUMNS = ["table", "group", "row", "column", "mean", "std", "marks", "published"]
_COLUMNS += ["published_std", "difference", "verdict", "within_tolerance"]


def compare(tables: Sequence[Table]) -> pd.DataFrame:
    cells = []
    for table in tables:
        for row, column, entry in table.cells():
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
            cells.append((*place, *measured, mean, std, gap, verdict, within))
    return pd.DataFrame(cells, columns=_COLUMNS)


def headline(comparison: pd.DataFrame) -> str:
    if comparison.empty:
        return "No cell is compared with the paper."
    within = comparison["within_tolerance"]
    by_table = "; ".join(
        f"{title}: {own.sum()} of {len(own)}" for title, own in within.groupby(comparison["table"])
    )
    marked = (comparison["marks"] != "").sum()
    text = (
        f"Cells within {_TOLERANCE} of the paper's: {within.sum()} of the {len(within)} "
        f"compared, or {within.mean():.0%} ({by_table})."
    )
    return text + f" With fewer seeds or a smaller search: {marked}." * bool(marked)
