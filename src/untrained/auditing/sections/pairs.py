"""Every two encoders, on the same test rows."""

from collections.abc import Iterator
from itertools import combinations

from untrained.auditing.intervals import holm
from untrained.auditing.measured import Measured
from untrained.auditing.pairs import Pair, Record
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import Columns, average_label, sheet_of
from untrained.auditing.tables import Tables
from untrained.auditing.wording import signed, span
from untrained.reporting.sheets import Sheet


def _rows(measured: Measured) -> Iterator[Record]:
    """On each task and on average, with all the tests corrected together."""
    compared: list[tuple[Record, Pair]] = []
    for first, second in combinations(measured.evidences, 2):
        own: dict[str | None, Pair] = {
            case.task: case.beside(other.own)
            for case, other in zip(measured.cases(first), measured.cases(second), strict=True)
        }
        if len(own) > 1:
            own[None] = Pair.average([*own.values()])
        names = {"encoder": first.title, "other": second.title}
        compared += [(names | {"task": task}, pair) for task, pair in own.items()]
    corrections = holm([pair.p for _, pair in compared])
    for (row, pair), corrected in zip(compared, corrections, strict=True):
        scores = {"score": pair.first.mean, "other_score": pair.second.mean}
        yield row | scores | pair.judged(*corrected)


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if audit.pairs.empty:
        return
    columns: Columns = {
        "Encoder": lambda row: row.encoder,
        "Against": lambda row: row.other,
        "Task": lambda row: row.task,
        "Difference": lambda row: signed(row.gain),
        "Interval": lambda row: span(row.low, row.high),
        "Verdict": lambda row: row.verdict,
    }
    pairs = audit.pairs.fillna({"task": average_label(audit)}).groupby(
        ["encoder", "other"], sort=False
    )
    caption = "Paired on the same test rows. All tests and intervals are Holm-corrected together."
    yield sheet_of(
        audit, "pairs", "Between the encoders", caption, [own for _, own in pairs], columns, 3
    )


SECTION = Section(tables={"pairs": _rows}, sheets=_sheets, reach="terminal")
