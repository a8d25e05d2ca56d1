"""From a column of targets to scores, classes or relevance."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.tasks.tables import fields
from untrained.tasks.tables.labels import stray_labels
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import Table

_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "duplicate", "equivalent", "relevant"], 1),
    **dict.fromkeys(["no", "n", "false", "not_duplicate", "not_equivalent", "irrelevant"], 0),
}


def parse_relevance(field: Any) -> int:
    label = fields.class_key(fields.parse_label(field))
    if label.isdecimal() and len(label) < 10:
        return int(label)
    if label not in _ANSWERS:
        raise InputError(f"the label {label[:40]!r} is not yes, no or a whole number from 0 up.")
    return _ANSWERS[label]


def parse_answer(field: Any) -> int:
    label = fields.class_key(fields.parse_label(field))
    if (answer := {"1": 1, "0": 0, **_ANSWERS}.get(label)) is None:
        raise InputError(f"the label {label[:40]!r} is not 1 or 0, yes or no, true or false.")
    return answer


def scores_in(tables: Sequence[Table], rows: dict[str, np.ndarray], options: Options) -> np.ndarray:
    parsed = []
    for table in tables:
        written = table.fields(table.columns.target)
        try:
            decimal = options.decimal or fields.find_decimal(written, table.delimiter)
        except InputError as error:
            raise InputError(f"{table.source}: {error}") from None
        parsed += table.parse(table.columns.target, partial(fields.parse_score, decimal=decimal))
    scores = np.array(parsed)
    for split, own in rows.items():
        if scores[own].min() == scores[own].max():
            raise InputError(
                f"{_where(tables, own[0])}: every {split} score is {scores[own[0]]:g}, "
                "so there is nothing to correlate."
            )
    return scores


def classes_in(
    tables: Sequence[Table], train: np.ndarray, options: Options, row_kind: str = "training row"
) -> tuple[np.ndarray, tuple[str, ...]]:
    labels = [label for t in tables for label in t.parse(t.columns.target, fields.parse_label)]
    source = tables[0].source
    if options.kind is None and fields.look_like_scores(set(labels)):
        raise InputError(f"{source}: the labels look like scores. Set `kind` to scores or classes.")
    keys = list(map(fields.class_key, labels))
    spellings = {keys[row]: labels[row] for row in train[::-1]}  # the first one is shown
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    if len(numbers) == 1:
        raise InputError(f"{source}: every {row_kind} has the label {labels[train[0]][:40]!r}.")
    targets = np.array([numbers.get(key, -1) for key in keys], dtype=np.int64)
    if targets[row := int(targets.argmin())] < 0:
        raise InputError(
            f"{_where(tables, row)}: the label {labels[row][:40]!r} is in no training row. "
            "To leave such rows out, list it in `drop_labels`."
        )
    if options.drop_labels is None:
        _warn_of_stray_labels(tables, keys, spellings)
    for key in numbers:
        if (bare := key.strip(".,;'\" ")) != key and bare in numbers:
            where = _where(tables, keys.index(key))
            warn(f"{where}: {spellings[key]!r} is read as another class than {spellings[bare]!r}.")
    return targets, tuple(spellings[key] for key in numbers)


def _warn_of_stray_labels(
    tables: Sequence[Table], keys: list[str], spellings: dict[str, str]
) -> None:
    if not (strays := stray_labels(keys)):
        return
    found = []
    for stray in strays[:5]:
        own = [row for row, key in enumerate(keys) if key == stray]
        places = "; ".join(_where(tables, row) for row in own[:3])
        more = f"; and {len(own) - 3:,} more" if len(own) > 3 else ""
        found.append(f"\n  {spellings[stray][:40]!r}: {places}{more}")
    if len(strays) > 5:
        found.append(f"\n  and {len(strays) - 5:,} other labels")
    warn(
        "These labels are read as classes, but may be slips or mark unlabelled rows. List them in "
        f"`drop_labels` to leave their rows out, or set it to [] to keep them.{''.join(found)}"
    )


def _where(tables: Sequence[Table], row: int) -> str:
    """Locates a row that is counted through all tables."""
    table, *later = tables
    if row >= len(table.rows):
        return _where(later, row - len(table.rows))
    return table.where(table.rows[row][0])
