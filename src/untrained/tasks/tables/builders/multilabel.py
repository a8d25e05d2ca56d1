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
from untrained.tasks.tables.classes import check_strays, counts_shown, without_stray_marks
from untrained.tasks.tables.columns import is_called_id, key_of
from untrained.tasks.tables.groups import RowsBySplit
from untrained.tasks.tables.labels import SEPARATORS, joiner_of
from untrained.tasks.tables.lists import labels_listed
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.rows import drop_totals
from untrained.tasks.tables.table import UNCALCULATED, UserTable, is_blank, where_in
from untrained.tasks.tables.targets import parse_answer
from untrained.tasks.task import Task

Labels = Sequence[str] | None  # one row's, as they are written; None if they are missing

_BITS = {"0": False, "1": True, "false": False, "true": True}
_TICKS, _DASHES = ("x", "✓", "✔"), ("-", "–", "—")
_SPLIT_FLAGS = {f"is{name}" for name in fields.SPLIT_NAMES}  # such as fastai's is_valid
_MAPPING = re.compile(r"""\[?\s*\{\s*('[^']*'|"[^"]*"|\d+)\s*:""")
_OPENED_LIST = re.compile(r"""[\[{]\s*['"]""")
_USUAL_METRIC = "macro_f1"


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
    return draft.trained(_targets_in, metric=draft.options.metric or _USUAL_METRIC)


def _from_fields(tables: Sequence[UserTable], options: Options) -> list[Labels]:
    for table in tables:
        assert table.columns.target is not None
        drop_totals(table, [table.columns.target])
        if table.misshapen and not options.skip_incomplete:  # as if labels had unquoted commas
            number, problem = table.misshapen[0]
            remedy = f"To drop such rows ({len(table.misshapen):,}), set `skip_incomplete: true`."
            raise InputError(f"{table.where(number)}: {problem} {remedy}")
    written = [own for table in tables for own in table.parse(table.columns.target, _written)]
    has_lists = any(isinstance(own, list) for own in written)
    texts = {own for own in written if isinstance(own, str) and own}
    separator = _separator(texts, has_lists, tables[0].source, options)

    def labels(own: list[str] | str | None) -> Labels:
        if own is None or (own == "" and has_lists):  # beside lists, none is written []
            return None
        parts = map(str.strip, separator.split(own) if isinstance(own, str) else own)
        return [fields.parse_label(part) for part in parts if part]

    each = [*map(labels, written)]
    return _from_bits(each) or each


def _written(field: Any) -> list[str] | str | None:
    if isinstance(field, str) and _MAPPING.match(field.lstrip()):
        raise InputError(f'{field[:60]!r} is no list of labels like ["one", "two"].')
    if (listed := labels_listed(field)) is not None:
        return listed
    if is_blank(field):
        return None if field is UNCALCULATED else ""
    if _OPENED_LIST.match(text := fields.as_plain_text(field)):
        raise InputError(f"the list {text[:60]!r} is cut short.")
    return text


def _from_bits(written: Sequence[Labels]) -> list[Labels] | None:
    """If the fields are like [0, 1, 1] or 0,1,1, their labels are named by their places, from 0."""
    lists = [own for own in written if own]
    if len({*map(len, lists)}) != 1:
        return None
    bit_of = {one: _BITS.get(one.lower().rstrip(".")) for one in {*chain(*lists)}}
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
        drop_totals(table, [*own.values()])
        rows += zip(*(_answers(table, own[name]) for name in places[0]), strict=True)
    names, has_noes = [*places[0]], any(0 in row for row in rows)
    # Unless `label` lists it, a column such as "checked" is none: any encoder would score 100.
    constant = {name for name, *own in zip(names, *rows, strict=True) if all(own)}
    wanted = {*names} if tables[0].columns.indicators else {*names} - constant
    for table, own in zip(tables, places, strict=True):
        indicators = tuple(own.values())
        table.set_columns(replace(table.columns, target=min(indicators), indicators=indicators))
    return [
        None if has_noes and None in row else [*wanted.intersection(compress(names, row))]
        for row in rows
    ]


def _indicators(table: UserTable) -> dict[str, int]:
    """Those that `label` lists, or else the columns that mostly hold yeses and noes."""

    def mostly_answers(place: int) -> bool:
        counts = Counter(str(field) for field in table.fields(place) if not _is_empty(field))
        return 2 * sum(n for field, n in counts.items() if _is_answer(field)) > counts.total()

    columns = table.columns
    others = [
        place
        for place in columns.watched
        if place != columns.split and (name := table.names[place])
        if key_of(name) not in _SPLIT_FLAGS and not (place in columns.ids and is_called_id(name))
    ]
    places = columns.indicators or [*filter(mostly_answers, others)]
    if not columns.indicators and (doubtful := {*places} & {*columns.ids}):
        raise InputError(
            f"{table.source}: {table.names[min(doubtful)]!r} could be a label or an id. "
            "List the labels' columns in `label`."
        )
    if len(found := {table.names[place]: place for place in places}) < len(places):
        raise InputError(f"{table.source}: two labels' columns have one name. Rename one.")
    if len(found) < 2:
        raise InputError(
            f"{table.source} has no column of labels, nor two of 0 and 1. Name them with `label`."
        )
    return found


def _is_empty(field: Any) -> bool:
    return is_blank(field) or str(field).strip() in _DASHES


def _answer(field: Any) -> int | None:
    if field is UNCALCULATED:
        raise InputError("a formula was never calculated. Open the workbook in Excel and save it.")
    if _is_empty(field):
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
    keyed = {label: bare[fields.class_key(label)] for label in spellings}
    names = {keyed[label]: label for label in reversed(spellings)}
    if fields.look_like_scores(names):
        raise InputError(
            f"{source}: the labels look like fractions. A spreadsheet may have taken 6,27 for a "
            "number: save that column as text. Probabilities need rounding to 0 and 1."
        )
    if options.drop_labels is None and not tables[0].columns.indicators:
        row_of = [row for row, own in enumerate(each) for _ in own]
        uses, metric = [keyed[label] for label in chain(*each)], options.metric or _USUAL_METRIC
        check_strays(uses, names, lambda use: where_in(tables, row_of[use]), metric)
    keys = sorted({keyed[label] for row in rows["train"] for label in each[row]})
    if len(keys) < 2:
        raise InputError(f"{source}: the training rows have fewer than two different labels.")
    limits.ANSWERS.check(len(each) * len(keys), source)
    numbers = {key: number for number, key in enumerate(keys)}
    targets, unseen = np.zeros((len(each), len(keys)), np.int8), dict[str, int]()
    kept = np.sort(np.concatenate([*rows.values()]))
    for row in kept.tolist():
        for key in map(keyed.__getitem__, each[row]):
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
    for split, own in rows.items():
        if not targets[own].any():
            raise InputError(f"{where_in(tables, own[0])}: no {split} row has a label.")
    labels, used = tuple(names[key] for key in keys), targets[kept]
    say(
        f"{source}: {len(used):,} rows, {np.count_nonzero(~used.any(1)):,} of them with none of "
        f"the {len(labels):,} labels: {counts_shown(labels, used.sum(0))}."
    )
    return targets, labels
