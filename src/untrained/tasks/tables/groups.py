"""Which rows of a table belong together, so that nothing crosses from training to test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.progress import say
from untrained.tasks.copies import copy_numbers
from untrained.tasks.tables import fields
from untrained.tasks.tables.ids import NO_ID, Ids, choose_ids, numbered, shared_sentences
from untrained.tasks.tables.kinds import TableKind
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable
from untrained.tasks.task import Task, folded
from untrained.text import as_text

RowsBySplit = dict[str, np.ndarray]  # counted through all tables


@dataclass(frozen=True, eq=False)
class Grouping:
    rows: RowsBySplit  # those that are kept
    groups: np.ndarray  # [all rows]; within a split, rows with one number stay together


def group_rows(
    tables: Sequence[UserTable], rows: RowsBySplit, kind: TableKind, options: Options
) -> Grouping:
    """Groups copies and the rows of one id, and drops the rows that would give a test row away."""
    source, labels = tables[0].source, _labels(tables, kind)
    texts = _texts(tables, kind)
    if options.keep_copies:
        sentences = numbered(folded(text) for row in texts for text in row).reshape(len(texts), -1)
    else:
        sentences = _copies(texts, labels if kind.target == "class" else None)
    copies = numbered(map(frozenset, sentences.tolist()))  # of rows, in either order
    ids = choose_ids(tables, rows, copies, labels, kind, options)
    if not options.keep_copies:
        remedy = "To keep them, set `keep_copies: true`."
        rows = _apart(source, rows, copies, "are copies or near copies of {} rows", remedy)
    if ids is None:
        if "train" in rows:  # the other kinds merge some rows first
            _say_copies(source, {name: copies[own] for name, own in rows.items()})
        may_join = list(rows) == ["train"] and options.group is None and not options.keep_copies
        if may_join and len(texts[0]) == 2 and (ids := shared_sentences(sentences, labels, kind)):
            say(
                f"{source}: pairs that share a sentence stay in one fold, in {len(ids.sizes):,} "
                "groups. To part them, set `group: false`."
            )
        return Grouping(rows, ids.numbers if ids else copies)
    reason = f"share their {ids.name} with {{}} rows"
    rows = _apart(source, rows, ids.numbers, reason, "To keep them, set `group: false`.")
    grouping = _by_id(source, rows, copies, ids)
    count = sum(len(np.unique(grouping.groups[own])) for own in grouping.rows.values())
    say(
        f"{source}: rows with the same {ids.name} stay together, in {count:,} groups. "
        "To ignore that column, set `group: false`."
    )
    return grouping


def with_groups(task: Task, table: UserTable, kind: TableKind, options: Options) -> Task:
    """For a task that trains nothing. Its groups change no score, only the intervals."""
    grouping = group_rows([table], {"test": np.arange(len(table.rows))}, kind, options)
    # The task may have merged or reordered the table's rows.
    texts = _texts([table], kind)
    kept = [tuple(_text(as_text(one)) for one in row) for row in task.tested_texts]
    group_of = dict(zip(texts, grouping.groups.tolist(), strict=True))
    numbers = [number for number, _ in table.rows]
    first_of = dict(zip(texts[::-1], numbers[::-1], strict=True))
    test = replace(
        task.splits["test"],
        groups=np.array([group_of[row] for row in kept]),
        ids=numbers if kept == texts else [first_of[row] for row in kept],
    )
    return replace(task, splits={**task.splits, "test": test})


def _texts(tables: Sequence[UserTable], kind: TableKind) -> list[tuple[str, ...]]:
    """Each row's sentences; of a search, the query alone."""
    count = 1 if kind.is_search else None
    return [
        row
        for table in tables
        for row in zip(
            *(table.parse(place, _text) for place in table.columns.sentences[:count]), strict=True
        )
    ]


def _text(field: Any) -> str:
    if isinstance(field, list | tuple) and all(isinstance(token, str) for token in field):
        field = " ".join(field)
    return fields.as_plain_text(field)


def _labels(tables: Sequence[UserTable], kind: TableKind) -> np.ndarray | None:
    if not kind.trains and kind.target != "class":
        return None
    written = (label for t in tables for label in t.parse(t.columns.target, fields.parse_label))
    return numbered(map(fields.class_key, written))


def _copies(texts: Sequence[tuple[str, ...]], classes: np.ndarray | None) -> np.ndarray:
    """A number for each sentence, the same for copies: [rows, sentences of a row]."""
    class_size = len(texts) / (2 if classes is None else max(2, classes.max() + 1))
    # More near copies than would fill a fold of their class come from a template.
    largest = int(max(4, min(class_size / 5, max(50, len(texts) / 100))))
    numbers = copy_numbers([text for row in texts for text in row], largest)
    return numbers.reshape(len(texts), -1)


def _apart(
    source: str, rows: RowsBySplit, numbers: np.ndarray, reason: str, remedy: str
) -> RowsBySplit:
    """Without the rows that share a number with a later split. Test rows are all kept."""
    kept, names = dict(rows), list(rows)
    for place, name in enumerate(names[:-1]):
        own, later = rows[name], names[place + 1 :]
        taken = numbers[np.concatenate([rows[other] for other in later])]
        crossing = np.isin(numbers[own], taken[taken != NO_ID])
        kept[name], why = own[~crossing], reason.replace("{}", " or ".join(later))
        if crossing.all():
            raise InputError(f"{source}: all {len(own):,} {name} rows {why}. {remedy}")
        if count := int(crossing.sum()):
            say(f"{source}: {count:,} of {len(own):,} {name} rows {why}, and are dropped.")
    return kept


def _say_copies(source: str, copies: dict[str, np.ndarray]) -> None:
    for name, own in copies.items():
        if repeats := len(own) - len(np.unique(own)):
            what = "rows" if len(copies) == 1 else f"{name} rows"
            effect = "stay in one fold" if name == "train" else "count as one in an interval"
            say(
                f"{source}: {repeats:,} of {len(own):,} {what} are copies or near copies of an "
                f"earlier one. Copies {effect}."
            )


def _by_id(source: str, rows: RowsBySplit, copies: np.ndarray, ids: Ids) -> Grouping:
    """A text that several ids share goes to the first, since "thanks" would chain them all."""
    groups = -1 - copies  # for texts that have no id
    for own in rows.values():
        named = own[ids.numbers[own] != NO_ID]
        texts, firsts = np.unique(copies[named], return_index=True)
        owners = np.full(copies.max() + 1, NO_ID)
        owners[texts] = ids.numbers[named[firsts]]
        groups[own] = np.where(owners[copies[own]] == NO_ID, groups[own], owners[copies[own]])
    # In its text's fold, such a row would give away the rest of its own id's rows.
    strays = (ids.numbers != NO_ID) & (ids.numbers != groups)
    if list(rows) == ["train"] and (count := int(strays.sum())):
        say(
            f"{source}: {count:,} of {len(strays):,} rows are copies or near copies of a row "
            f"with another {ids.name}, and are dropped."
        )
        rows = {"train": np.flatnonzero(~strays)}
    return Grouping(rows, groups)
