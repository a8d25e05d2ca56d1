"""Chooses the column that says whose a row is, such as a customer's or a document's."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.tasks.tables import fields
from untrained.tasks.tables.columns import is_called_id
from untrained.tasks.tables.kinds import TableKind
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, is_blank

NO_ID = -1
_NOBODY = ("-", "-1", "na", "n/a", "nan", "none", "null", "unknown", "anonymous", "[deleted]")
_FEWEST_GROUPS = 10  # for ten folds
_LARGEST_SHARE = 1 / 3  # of the rows, in one group
_LEAST_EXPLAINED = 0.01  # of the labels' variance; as much lifts a guess from 50% to 55%
_MOST_GRADES = 20  # scores with no more values than this are a scale, which an id may rename


@dataclass(frozen=True, eq=False)
class Ids:
    name: str  # of the column, quoted
    numbers: np.ndarray  # [rows]; NO_ID where a row has none, or shares it only with its copies

    @property
    def sizes(self) -> np.ndarray:
        """The rows in each group."""
        counts = np.unique(self.numbers[self.numbers != NO_ID], return_counts=True)[1]
        return np.concatenate([counts, np.ones(len(self.numbers) - counts.sum(), int)])

    @property
    def are_too_few(self) -> bool:
        sizes = self.sizes
        return len(sizes) < _FEWEST_GROUPS or sizes.max() > _LARGEST_SHARE * sizes.sum()


def numbered(values: Iterable[Hashable]) -> np.ndarray:
    """From 0, as they first appear. None is NO_ID."""
    numbers: dict[Hashable, int] = {None: NO_ID}
    return np.array([numbers.setdefault(value, len(numbers) - 1) for value in values], np.int64)


def choose_ids(
    tables: Sequence[UserTable],
    rows: Mapping[str, np.ndarray],
    copies: np.ndarray,
    labels: np.ndarray | None,
    kind: TableKind,
    options: Options,
) -> Ids | None:
    """The column that `group` names, or else the id columns whose values join different texts."""
    source, columns = tables[0].source, _columns(tables, options)
    if options.group:
        return Ids(columns[0].name, _beyond_copies(columns[0].numbers, copies))
    found = [
        Ids(ids.name, _beyond_copies(ids.numbers, copies))
        for ids in columns
        # Row numbers start again in each file, and one value for all tells no rows apart.
        if any(_beyond_copies(ids.numbers[own], copies[own]).max() > NO_ID for own in rows.values())
        and np.ptp(ids.numbers)
        and not _renames(ids.numbers, labels, kind)
        # A document's id cannot group queries that each have many documents.
        and not (kind.is_search and _share_decided(ids.numbers, by=copies) < 0.9)
    ]
    # Two "speakers" are a category, and so are a few ids that give no label away. And where
    # nothing is trained, no score depends on the answer.
    found = [
        ids
        for ids in found
        if not ids.are_too_few
        or (
            "train" in rows
            and is_called_id(ids.name.strip("'\""))
            and (kind.target != "class" or _hints_at(labels, ids.numbers))
        )
    ]
    for ids in found:
        if doubt := _doubt(ids, rows):
            raise InputError(f"{source}: {doubt} To ignore it, set `group: false`.")
    if len(found) < 2:
        return next(iter(found), None)
    if (joined := _joined(found)).are_too_few:
        raise InputError(
            f"{source}: the rows could be grouped by {joined.name}, but not by all at once. "
            "Set `group` to the one whose rows must stay together, or to false."
        )
    return joined


def shared_sentences(
    sentences: np.ndarray, labels: np.ndarray | None, kind: TableKind
) -> Ids | None:
    """Pairs with a sentence in common, such as a premise's. `sentences` numbers them: [rows, 2].

    Where that would chain most pairs together, only the first sentence counts, or else the second.
    """
    copies = numbered(map(frozenset, sentences.tolist()))
    named = [side for side in (0, 1) if not _renames(sentences[:, side], labels, kind)]
    for sides in [named, *([side] for side in named)]:
        # Copies may have their sentences in the other order.
        links = np.column_stack([sentences[:, sides], sentences.max() + 1 + copies])
        ids = Ids("sentence", _linked(links))
        if ids.numbers.max() < copies.max() and not ids.are_too_few:
            return ids
    return None


def _columns(tables: Sequence[UserTable], options: Options) -> list[Ids]:
    """Those that any of the tables has."""
    places = [
        {str(options.group or table.names[place]): place for place in table.columns.ids}
        for table in tables
    ]
    return [
        Ids(
            repr(name),
            numbered(
                value
                for table, own in zip(tables, places, strict=True)
                for value in (
                    table.parse(own[name], _id) if name in own else [None] * len(table.rows)
                )
            ),
        )
        for name in dict.fromkeys(name for own in places for name in own)
    ]


def _id(field: Any) -> str | None:
    text = "" if is_blank(field) else fields.parse_label(str(field))
    return None if not text or text.casefold() in _NOBODY else text


def _beyond_copies(numbers: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Without the ids that have one text, which its copies already keep together."""
    ids, texts = np.unique(np.unique(np.stack([numbers, copies]), axis=1)[0], return_counts=True)
    return np.where(np.isin(numbers, ids[texts > 1]), numbers, NO_ID)


def _share_decided(values: np.ndarray, by: np.ndarray) -> float:
    """The share of rows that have the commonest value among the rows with their `by`."""
    (keys, _), counts = np.unique(np.stack([by, values]), axis=1, return_counts=True)
    return np.maximum.reduceat(counts, np.unique(keys, return_index=True)[1]).sum() / len(values)


def _renames(numbers: np.ndarray, labels: np.ndarray | None, kind: TableKind) -> bool:
    """Whether it names the label, or a set of labels. No fold could then learn a held-out class."""
    if labels is None or (kind.target != "class" and labels.max() >= _MOST_GRADES):
        return False
    named = numbers != NO_ID
    return _share_decided(numbers[named], by=labels[named]) >= 0.95


def _hints_at(labels: np.ndarray | None, numbers: np.ndarray) -> bool:
    """Whether the id tells more of the class than chance would: R² of one-hot labels, adjusted."""
    assert labels is not None

    def variance(by: np.ndarray) -> float:
        (keys, _), counts = np.unique(np.stack([by, labels]), axis=1, return_counts=True)
        _, group = np.unique(keys, return_inverse=True)
        agreeing = np.bincount(group, counts**2.0) / np.bincount(group, counts)
        return (len(labels) - agreeing.sum()) / max(1, len(labels) - len(agreeing))

    return variance(numbers) < (1 - _LEAST_EXPLAINED) * variance(np.zeros_like(numbers))


def _doubt(ids: Ids, rows: Mapping[str, np.ndarray]) -> str | None:
    """Why the user has to say whether this column is the group."""
    naming = f"set `group: {ids.name}`."
    for first, second in combinations(rows, 2):
        shared = np.intersect1d(ids.numbers[rows[first]], ids.numbers[rows[second]])
        if count := int(np.isin(ids.numbers[rows[first]], shared[shared != NO_ID]).sum()):
            remedy = (
                f"To drop those {first} rows, {naming}"
                if count < len(rows[first])
                else "To cross-validate by it instead, set `split: false`."
            )
            return (
                f"{count:,} of {len(rows[first]):,} {first} rows share their {ids.name} with "
                f"{second} rows, so a classifier could score by recognising it. {remedy}"
            )
    if ids.are_too_few:
        sizes = ids.sizes
        return (
            f"{ids.name} looks like an id, but has too few values to make even folds: "
            f"{len(sizes):,}, the commonest in {sizes.max():,} of {sizes.sum():,} rows. "
            f"To test on values that training has not seen all the same, {naming}"
        )
    return None


def _joined(columns: Sequence[Ids]) -> Ids:
    """Rows that share any of the ids, as a paragraph's and its document's."""
    values = np.column_stack([ids.numbers for ids in columns])
    apart = values + (values.max() + 1) * np.arange(len(columns))  # two columns share no id
    numbers = _linked(np.where(values == NO_ID, NO_ID, apart))
    has_none = (values == NO_ID).all(1)
    return Ids(" or ".join(ids.name for ids in columns), np.where(has_none, NO_ID, numbers))


def _linked(values: np.ndarray) -> np.ndarray:
    """A number for each row: the same for rows that a chain of shared values joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, places = np.nonzero(values != NO_ID)
    ends, size = (rows, len(values) + values[rows, places]), len(values) + values.max() + 1
    graph = coo_array((np.ones(len(rows)), ends), (size, size))
    return numbered(connected_components(graph)[1][: len(values)].tolist())
