"""How an audit writes its figures and names."""

import math
from typing import Any

from untrained.auditing.pairs import NO_DIFFERENCE
from untrained.auditing.runs import NEW_TABLE
from untrained.reporting.sheets import MISSING, number

VERDICTS = {
    "better": "is better than",
    "worse": "is worse than",
    NO_DIFFERENCE: "cannot be told from",
}


def shown(model: str) -> str:
    return {NEW_TABLE: "random weights, new table"}.get(model, model)


def points(value: float) -> str:
    return MISSING if math.isnan(value) else number(value)


def signed(value: float) -> str:
    return f"+{number(value)}" if round(value, 1) > 0 else points(value)


def span(low: float, high: float) -> str:
    return MISSING if math.isnan(low) else f"{signed(low)} to {signed(high)}"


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
