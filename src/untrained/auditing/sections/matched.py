"""The gain over the baselines that have the encoder's word vectors or architecture."""

import math
from collections.abc import Iterator

from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import Columns, sheet_of, with_averages
from untrained.auditing.tables import Tables
from untrained.auditing.wording import points, shown, signed, span
from untrained.reporting.sheets import MISSING, Sheet


def _sheets(audit: Tables) -> Iterator[Sheet]:
    """None where it would only repeat the gains, and no lines for a model with no such baseline."""
    gains = audit.main(audit.gains)
    has_bits = gains["bits"].notna().any()
    if (
        not has_bits
        and (gains["matched_baseline"].fillna(gains["baseline"]) == gains["baseline"]).all()
    ):
        return
    columns: Columns = {
        "Task": lambda row: row.task,
        "Best matched baseline": lambda row: shown(row.matched_baseline),
        "Its score": lambda row: points(row.matched_score),
        "Gain": lambda row: signed(row.matched_gain),
        "Interval": lambda row: span(row.matched_low, row.matched_high),
    }
    caption = (
        "A matched baseline has the encoder's word vectors or architecture. Intervals are 95%."
    )
    if has_bits:
        columns["Bits added"] = lambda row: (
            MISSING
            if math.isnan(row.bits)
            else f"{row.bits:.2f} ({row.bits_low:.2f} to {row.bits_high:.2f})".replace("-", "−")
        )
        caption += (
            " Bits added is the fall in test cross-entropy, per row, when the encoder's features "
            "are joined to those of the best of all baselines; below 0, they only add noise."
        )
    each = with_averages(audit, audit.about["protocol"]["standardise"])
    blocks = [own for own in each if own[["matched_gain", "bits"]].notna().any(axis=None)]
    yield sheet_of(audit, "matched", "Gain over matched baselines", caption, blocks, columns, 2)


SECTION = Section(sheets=_sheets, reach="terminal")
