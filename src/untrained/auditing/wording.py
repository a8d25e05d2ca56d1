"""How an audit writes its figures and names."""

import math
import re
from collections.abc import Sequence
from typing import Any

from untrained.auditing.pairs import NO_DIFFERENCE
from untrained.auditing.runs import NEW_TABLE
from untrained.reporting.sheets import MISSING, number

VERDICTS = {
    "better": "is better than",
    "worse": "is worse than",
    NO_DIFFERENCE: "cannot be told from",
}
RIVALS = {"baseline": "the best baseline", "base": "the base model"}
TALLY = "Won/tied/lost"
TALLY_NOTE = "A row is won if the encoder scores higher on it. Counts are means over seeds or runs."


def shown(model: str) -> str:
    return {NEW_TABLE: "random weights, new table"}.get(model, model)


def points(value: float) -> str:
    return MISSING if math.isnan(value) else number(value)


def in_points(margin: float) -> str:
    return f"{margin:g} point{'' if margin == 1 else 's'}"


def signed(value: float) -> str:
    return f"+{number(value)}" if round(value, 1) > 0 else points(value)


def span(low: float, high: float) -> str:
    return MISSING if math.isnan(low) else f"{signed(low)} to {signed(high)}"


def over_tasks(low: float, high: float) -> list[str]:
    return [] if math.isnan(low) else [f"With other tasks like these, it may be {span(low, high)}."]


def listed(names: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def short_names(titles: Sequence[str]) -> dict[str, str]:
    """Without the owners of hub models, where that leaves them apart."""
    short = {title: re.sub(r"^[\w-]+/(?=[^/]+$)", "", title) for title in titles}
    return short if len({*short.values()}) == len(titles) else {title: title for title in titles}


def tally(wins: float, ties: float, losses: float) -> str:
    """In whole rows that still add up."""
    if math.isnan(wins):
        return ""
    won, lost = round(wins), round(losses)
    return f"{won}/{max(0, round(wins + ties + losses) - won - lost)}/{lost}"


def percent(value: float) -> str:
    if math.isnan(value):
        return ""
    return "<1%" if 0 < value < 0.005 else f"{value:.0%}"


def share(row: Any) -> str:
    if math.isnan(row.free):
        return MISSING
    if row.free_low == row.free_high:
        return f"{row.free:.0%}"
    return f"{row.free:.0%} ({100 * row.free_low:.0f} to {100 * row.free_high:.0f})"
