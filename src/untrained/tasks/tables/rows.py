"""Which of a table's rows are kept, and what the user is told about its columns."""

import re
from collections.abc import Sequence
from typing import Any

from untrained.errors import InputError, warn
from untrained.progress import say
from untrained.tasks.tables import fields
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UNCALCULATED, UserTable, is_blank

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)


def announce_columns(table: UserTable) -> None:
    columns = table.columns
    names = [repr(table.names[place]) for place in columns.sentences]
    names[-1] = " + ".join(repr(table.names[place]) for place in columns.joined) or names[-1]
    sentences = " and ".join(names)
    split = "" if columns.split is None else f", splits from {table.names[columns.split]!r}"
    target = ""
    if columns.target is not None:
        target = f", {columns.target_role}s from {table.names[columns.target]!r}"
    say(f"{table.source}: sentences from {sentences}{target}{split}.")


def join_columns(table: UserTable) -> None:
    """Puts the parts of each text, with spaces between, in the place of the first."""
    if not table.columns.joined:
        return
    parts = [table.parse(place, _part) for place in table.columns.joined]
    texts = [" ".join(filter(None, own)) for own in zip(*parts, strict=True)]
    table.set_fields(table.columns.joined[0], texts)


def _part(field: Any) -> str:
    return "" if is_blank(field) else fields.as_plain_text(field)


def keep_usable_rows(table: UserTable, options: Options) -> None:
    drop_totals(table, [] if table.columns.target is None else [table.columns.target])
    total = len(table.rows)
    _drop_labels(table, options)
    faults = dict(table.misshapen)
    columns = table.columns
    # A query may have no negatives.
    named = {columns.target: columns.target_role, columns.split: "split", columns.negatives: ""}
    roles = [named.get(place, "sentence") for place in columns.places]
    for number, row in table.rows:
        for role, field in zip(roles, row, strict=False):
            if role and is_blank(field):
                faults.setdefault(number, f"the {role} {_absence(field)}.")
    if faults:
        problem = f"{table.where(min(faults))}: {faults[min(faults)]}"
        count = f"({len(faults):,} of {total:,})"
        if not options.skip_incomplete:
            raise InputError(f"{problem} To drop such rows {count}, set `skip_incomplete: true`.")
        warn(f"{problem} Such rows {count} are dropped.")
        table.rows = [row for row in table.rows if row[0] not in faults]
    if not table.rows:
        raise InputError(f"{table.source} has no rows{' left' if total else ''}.")


def drop_totals(table: UserTable, targets: Sequence[int]) -> None:
    """Last rows such as "Total", unless they have a target that ordinary rows have too."""
    while len(table.rows) > 1 and targets:
        number, (text, *_) = table.rows[-1]
        if not (isinstance(text, str) and _SUMMARY.fullmatch(text.strip())):
            return
        *others, own = zip(*map(table.fields, targets), strict=True)
        if own in others and not all(map(is_blank, own)):
            return
        say(f"{table.where(number)}: {text!r} is a row of totals, and is left out.")
        table.rows.pop()


def _absence(field: Any) -> str:
    if field is UNCALCULATED:
        return "is a formula that was never calculated. Open the workbook in Excel and save it"
    return "is missing"


def _drop_labels(table: UserTable, options: Options) -> None:
    if not options.drop_labels:
        return
    if table.columns.target is None:
        raise InputError(f"{table.source} has no labels, so `drop_labels` does not apply.")
    unwanted = {_key(label) for label in options.drop_labels}
    keys = table.parse(table.columns.target, _key)
    kept = [row for row, key in zip(table.rows, keys, strict=True) if key not in unwanted]
    dropped = len(table.rows) - len(kept)
    say(f"{table.source}: `drop_labels` drops {dropped:,} of {len(table.rows):,} rows.")
    table.rows = kept


def _key(field: Any) -> str | None:
    label = field.code if isinstance(field, fields.FormulaError) else field
    return None if is_blank(label) else fields.class_key(fields.parse_label(label))
