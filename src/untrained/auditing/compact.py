"""The one table of an audit that a paper needs."""

from dataclasses import replace
from typing import Any

from untrained.auditing.sections import ranking
from untrained.auditing.sheets import Columns, sheet_of, with_averages
from untrained.auditing.tables import Tables
from untrained.auditing.wording import percent, points, signed, span
from untrained.reporting.sheets import MISSING, Sheet, Text

_NOTE = (
    "Test scores out of 100. Gains have 95% intervals, Holm-corrected for tasks; bold where a "
    "difference is shown. Free: the share of the lead over guessing that the baseline has too."
)


def compact_sheet(audit: Tables) -> Sheet:
    for sheet in ranking.SECTION.sheets(audit):
        return replace(sheet, name=f"compact-{sheet.name}")
    base = audit.about["base"]
    columns: Columns = {
        "Task": lambda row: row.task,
        "Untrained": lambda row: points(row.baseline_score),
        **({"Base": lambda row: points(row.base_score)} if base else {}),
        "Encoder": lambda row: points(row.score),
        "Gain over untrained" if base else "Gain": lambda row: _gain(row, ""),
        **({"Gain over base": lambda row: _gain(row, "base_")} if base else {}),
        "Free": lambda row: percent(row.free) or MISSING,
    }
    (rows,) = with_averages(audit, audit.about["protocol"]["standardise"])
    tasks = len(audit.about["data"])
    blocks = [rows[:tasks], rows[-1:]] if tasks > 1 else [rows]
    runs = audit.about["encoders"][audit.encoder]["runs"]
    caption = (
        audit.encoder
        + (f" (the mean of {len(runs)} training runs)" if runs else "")
        + " against the best untrained baseline"
        + (f" and the base model, {base['name']}." if base else ".")
    )
    return sheet_of(audit, "compact", "Gains", caption, blocks, columns, 1, [_NOTE])


def _gain(row: Any, prefix: str) -> Text:
    gain, low, high, verdict = (
        getattr(row, prefix + k) for k in ("gain", "low", "high", "verdict")
    )
    return Text(signed(gain), f" ({span(low, high)})", bold=verdict in ("better", "worse"))
