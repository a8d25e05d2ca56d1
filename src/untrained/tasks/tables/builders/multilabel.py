"""Any number of labels for each text or pair: in a list, joined in one field, or in columns."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.progress import say
from untrained.tasks.tables import fields, limits
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.classes import counts_shown, without_stray_marks
from untrained.tasks.tables.groups import RowsBySplit
from untrained.tasks.tables.labels import SEPARATORS, joiner_of, unlabelled_marks
from untrained.tasks.tables.lists import labels_listed
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UNCALCULATED, UserTable, is_blank, where_in
from untrained.tasks.tables.targets import parse_answer
from untrained.tasks.task import Task

Labels = Sequence[str] | None  # one row's, as they are written; None if they are missing

_BITS = {"0": False, "1": True, "false": False, "true": True}
_TICKS = ("x", "✓", "✔")


def prepare(tables: Sequence[UserTable], options: Options) -> None:
    """Puts each row's labels in the place of its target, as a sorted tuple."""
    for table in tables:
        if not table.rows:
            raise InputError(f"{table.source} has no rows.")
    in_columns = tables[0].columns.target is None
    each = iter(_from_columns(tables) if in_columns else _from_fields(tables, options))
    unwanted = {fields.class_key(fields.parse_label(one)) for one in options.drop_labels or ()}

    def field(labels: Labels) -> Labels:
        if labels is None:
            return None
        kept = [label for label in labels if fields.class_key(label) not in unwanted]
        return tuple(sorted(kept or labels[:1]))  # an unwanted label alone drops its row

    for table in tables:
        table.set_fields(table.columns.target, [field(next(each)) for _ in table.rows])


def build(draft: Draft) -> Task:
    return draft.trained(_targets_in, metric=draft.options.metric or "macro_f1")


def _from_fields(tables: Sequence[UserTable], options: Options) -> list[Labels]:
    written = [own for table in tables for own in table.parse(table.columns.target, _written)]
    has_lists = any(isinstance(own, list) for own in written)
    if (bits := _from_bits(written)) is not None:
        return bits
    texts = {own for own in written if isinstance(own, str) and own}
    separator = _separator(texts, has_lists, tables[0].source, options)

    def labels(own: list[str] | str | None) -> Labels:
        if own is None or (own == "" and has_lists):  # beside lists, none is written []
            return None
        parts = map(str.strip, separator.split(own) if isinstance(own, str) else own)
        return [fields.parse_label(part) for part in parts if part]

    return [*map(labels, written)]


def _written(field: Any) -> list[str] | str | None:
    if (listed := labels_listed(field)) is not None:
        return listed
    return None if field is UNCALCULATED else "" if is_blank(field) else fields.as_plain_text(field)


def _from_bits(written: Sequence[list[str] | str | None]) -> list[Labels] | None:
    """If the fields are like [0, 1, 1], their labels are named by their places, from 0."""
    lists = [own for own in written if own]
    if not all(isinstance(own, list) for own in lists) or len({*map(len, lists)}) != 1:
        return None
    bit_of = {
        one: _BITS.get(fields.parse_label(one).lower().rstrip(".")) for one in {*chain(*lists)}
    }
    if len(lists[0]) == 1 or None in bit_of.values():
        return None
    return [
        [str(n) for n, one in enumerate(own) if bit_of[one]] if own else None for own in written
    ]


def _separator(texts: set[str], has_lists: bool, source: str, options: Options) -> re.Pattern[str]:
    if options.separator:
        return re.compile(re.escape(options.separator))
    marks = [mark for mark in SEPARATORS if any(mark in text for text in texts)]
    if len(marks) > 1:
        raise InputError(
            f"{source}: the labels could be parted by {marks[0]!r} or {marks[1]!r}. "
            "Set `separator`."
        )
    if marks or has_lists:
        return re.compile(f"[{SEPARATORS}]")
    if joiner := joiner_of({*map(fields.class_key, texts)}):
        return joiner
    raise InputError(
        f"{source}: no row seems to have two labels. Set `separator` to what joins them, or list "
        "the columns of 0 and 1 in `label`. For one label in a row, set `kind: classes`."
    )


def _from_columns(tables: Sequence[UserTable]) -> list[Labels]:
    """Where no column has a no, a blank is one. Elsewhere it is missing."""
    places = [_indicators(table) for table in tables]
    for table, own in zip(tables[1:], places[1:], strict=True):
        if odd := own.keys() ^ places[0].keys():
            raise InputError(
                f"Only one of {tables[0].source} and {table.source} has a column of 0 and 1 called "
                f"{min(odd)!r}. List the labels' columns in `label`."
            )
    rows: list[tuple[int | None, ...]] = []
    for table, own in zip(tables, places, strict=True):
        rows += zip(*(_answers(table, own[name]) for name in places[0]), strict=True)
        table.set_columns(replace(table.columns, target=min(own.values())))
    names, has_noes = [*places[0]], any(0 in row for row in rows)
    return [None if has_noes and None in row else [*compress(names, row)] for row in rows]


def _indicators(table: UserTable) -> dict[str, int]:
    """Those that `label` lists, or else the columns that mostly hold yeses and noes."""

    def mostly_answers(place: int) -> bool:
        counts = Counter(str(field) for field in table.fields(place) if not is_blank(field))
        return 2 * sum(n for field, n in counts.items() if _is_answer(field)) > counts.total()

    columns = table.columns
    others = [place for place in columns.watched if place not in (columns.split, *columns.ids)]
    places = columns.indicators or [p for p in others if table.names[p] and mostly_answers(p)]
    if len(found := {table.names[place]: place for place in places}) < len(places):
        raise InputError(f"{table.source}: two labels' columns have one name. Rename one.")
    if len(found) < 2:
        raise InputError(
            f"{table.source} has no column of labels, nor two of 0 and 1. Name them with `label`."
        )
    return found


def _answer(field: Any) -> int | None:
    if field is UNCALCULATED:
        raise InputError("a formula was never calculated. Open the workbook in Excel and save it.")
    if is_blank(field):
        return None
    with suppress(ValueError):
        if (number := float(str(field))) in (0, 1):
            return int(number)
    return 1 if str(field).strip().lower() in _TICKS else parse_answer(field)


def _is_answer(field: str) -> bool:
    try:
        return _answer(field) is not None
    except InputError:
        return False


def _answers(table: UserTable, place: int) -> list[int | None]:
    try:
        return table.parse(place, _answer)
    except InputError as error:
        raise InputError(
            f"{error} If {table.names[place]!r} is no label, list those that are in `label`."
        ) from None


def _targets_in(
    tables: Sequence[UserTable], rows: RowsBySplit, options: Options
) -> tuple[np.ndarray, tuple[str, ...]]:
    """[rows, labels], and the labels in their commonest spellings."""
    source = tables[0].source
    each = [own for table in tables for own in table.fields(table.columns.target)]
    spellings = [label for label, _ in Counter(chain(*each)).most_common()]
    bare = without_stray_marks([*map(fields.class_key, spellings)])
    key_of = {label: bare[fields.class_key(label)] for label in spellings}
    names = {key_of[label]: label for label in reversed(spellings)}
    if fields.look_like_scores(names):
        raise InputError(
            f"{source}: the labels look like fractions. A spreadsheet may have taken 6,27 for a "
            "number: save that column as text. Probabilities need rounding to 0 and 1."
        )
    if options.drop_labels is None and (marks := unlabelled_marks(names)):
        raise InputError(
            f"{source}: the label {names[marks[0]]!r} usually marks unlabelled rows. List it in "
            "`drop_labels` to leave them out, or set that to [] to keep it."
        )
    keys = sorted({key_of[label] for row in rows["train"] for label in each[row]})
    if len(keys) < 2:
        raise InputError(f"{source}: the training rows have fewer than two different labels.")
    limits.ANSWERS.check(len(each) * len(keys), source)
    numbers = {key: number for number, key in enumerate(keys)}
    targets, unseen = np.zeros((len(each), len(keys)), np.int8), dict[str, int]()
    kept = np.sort(np.concatenate([*rows.values()]))
    for row in kept.tolist():
        for key in map(key_of.__getitem__, each[row]):
            if key in numbers:
                targets[row, numbers[key]] = 1
            else:
                unseen.setdefault(names[key], row)
    if unseen:
        raise InputError(
            f"{where_in(tables, min(unseen.values()))}: no training row has the label "
            f"{', '.join(repr(label[:40]) for label in [*unseen][:30])}. To leave such labels out, "
            "list them in `drop_labels`."
        )
    if "test" in rows and not targets[rows["test"]].any():
        raise InputError(f"{where_in(tables, rows['test'][0])}: no test row has a label.")
    labels, used = tuple(names[key] for key in keys), targets[kept]
    say(
        f"{source}: {len(used):,} rows, {np.count_nonzero(~used.any(1)):,} of them with none of "
        f"the {len(labels):,} labels: {counts_shown(labels, used.sum(0))}."
    )
    return targets, labels
