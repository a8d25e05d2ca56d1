"""`--fail-under`: whether an audit should fail a build."""

from collections.abc import Iterator
from typing import Any

from untrained.auditing.tables import Tables


def failures(audit: Tables, points: float) -> Iterator[str]:
    """Every reason. With a base model, the gain over it counts, on average and on each task."""
    leaks = [finding for finding in audit.findings if finding.is_leak]
    if leaks and len(audit.titles) == 1:
        yield "the encoder failed a leak check."
    elif leaks:
        yield from (f"a leak check failed. {finding}" for finding in leaks)
    has_base, gains = bool(audit.about["base"]), audit.main(audit.gains)
    for row in audit.main(audit.average).itertuples():
        whose = f" of {row.encoder}" if len(audit.titles) > 1 else ""
        if not has_base:
            yield from _short_of(points, f"the average gain{whose}", row.low, row.reason)
            continue
        tasks = gains[gains["encoder"] == row.encoder]
        rows: dict[str, Any] = {f"on {task.task}": task for task in tasks.itertuples()}
        for where, one in (rows | {"on average": row} if len(rows) > 1 else rows).items():
            gain = f"the gain{whose} over the base model {where}"
            yield from _short_of(points, gain, one.base_low, one.base_reason)


def _short_of(points: float, gain: str, low: Any, reason: Any) -> Iterator[str]:
    if reason:
        yield f"there is no verdict on {gain}: {reason}."
    elif low < points:
        yield f"{gain} may be as low as {low:.2f}, below {points:g}."
