"""What the paper's tables share: captions, notes, and the rows that are computed from others."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from untrained.paper.conditions import Condition
from untrained.paper.grids import WIDTH, widths_in
from untrained.paper.study import MEANINGS, Study
from untrained.paper.wording import departures, file_notes
from untrained.results.entries import (
    AVERAGE,
    CAVEAT_MARKS,
    FAILED,
    QUOTED,
    Entry,
    Row,
    Table,
    marks_of,
    means_of,
)

SCORES = "Test accuracy, or 100 times Pearson's r on SICK-R and STSB; mean ± std over seeds."

_Value = TypeVar("_Value")


def laid_out(
    study: Study,
    title: str,
    caption: str,
    rows: Sequence[Row],
    dims: Sequence[int] = (),
    condition: Condition | None = None,
) -> Table:
    """Adds how it departs from the paper, and what to run. Its name is its experiment's too."""
    name, dims = title.lower().replace(" ", ""), list(dims or [study.width])
    condition = condition or study.condition
    notes = file_notes(condition)
    if study.synthetic:
        rows = [replace(row, entries=_as_demo(row.entries)) for row in rows]
    if not study.quotes:
        rows = [replace(row, hidden=row.role != "rival" and not row.has_results) for row in rows]
        if any(row.hidden and row.role == "reference" for row in rows):
            notes += [
                "Published figures of trained encoders are shown only beside scores on GloVe."
            ]
    derived = [row for row in rows if row.role == "derived" and not row.hidden]
    if departures(condition) and any(
        one.is_missing for row in derived for one in row.entries.values()
    ):
        notes += ["A difference from a quoted figure is given only under the paper's conditions."]
    caption = f"{departures(condition)} {caption}".strip()
    table = Table(
        name,
        title,
        caption,
        rows,
        notes=notes,
        legend=MEANINGS,
        synthetic=study.synthetic,
        guesses=_as_demo(study.guesses) if study.synthetic else study.guesses,
        hides_unrun=True,
    )
    if not (lacking := shortfall(table)):
        return table
    sized = [] if dims == widths_in(name) else [f"dim={','.join(map(str, dims))}"]
    command = ["untrained", "run", "-m", f"experiment={name}", *sized, *condition.overrides]
    return replace(table, notes=[*notes, f"Incomplete: {lacking}."], commands=[shlex.join(command)])


def _as_demo(entries: dict[str, _Value]) -> dict[str, _Value]:
    return {name if name == AVERAGE else f"demo/{name}": own for name, own in entries.items()}


def shortfall(table: Table) -> str:
    """What `--strict` objects to. Trained encoders are optional, so they never count."""
    entries = [entry for row, _, entry in table.entries() if row.role == "rival"]
    counts = {
        "missing": sum(entry.is_missing for entry in entries),
        "with fewer seeds or settings than the paper": sum(
            bool(MEANINGS.keys() & entry.marks) for entry in entries
        ),
    }
    listed = " and ".join(f"{count} {what}" for what, count in counts.items() if count)
    return listed and f"{listed}, of {len(entries)} entries"


def at_width(study: Study) -> str:
    rule = "" if study.width == WIDTH else f" ({study.width_rule}; the paper has {WIDTH:,})"
    return f"at {study.width:,} features{rule}"


def difference(label: str, upper: Sequence[Row], lower: Sequence[Row]) -> Row:
    """The highest score of `upper` minus the highest of `lower`, where none of them is missing."""
    entries = dict.fromkeys(lower[0].entries, Entry())
    for column in entries:
        first, second = ([row.entries[column] for row in rows] for rows in (upper, lower))
        marks = {symbol: "" for symbol in MEANINGS if symbol in marks_of(first + second)}
        fair = QUOTED not in marks or all(entry.comparable for entry in second)
        if fair and (above := means_of(first)) and (below := means_of(second)):
            highest = marks_of([first[above.index(max(above))], second[below.index(max(below))]])
            marks |= {symbol: "" for symbol in CAVEAT_MARKS if symbol in highest}
            entries[column] = Entry(max(above) - max(below), marks=marks)
        elif fair and not any(entry.is_missing for entry in first + second):
            entries[column] = Entry(marks={FAILED: ""})  # running more would not fill it
    return Row(label, entries, role="derived")


def average_of(row: Row) -> str:
    """A sentence for a caption, or nothing while an entry is missing."""
    means = means_of(list(row.entries.values()))
    return f" The average of {row.label} is {sum(means) / len(means):.1f}." if means else ""
