"""Chooses the column that says whose a row is, such as a customer's or a document's."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.tasks.tables import fields
from untrained.tasks.tables.columns import is_called_id
from untrained.tasks.tables.options import SEARCHES, Options
from untrained.tasks.tables.table import Table, is_blank
from untrained.tasks.task import Kind

NO_ID = -1
_NOBODY = ("-", "-1", "na", "n/a", "nan", "none", "null", "unknown", "anonymous", "[deleted]")
_FEWEST_GROUPS = 10  # for ten folds
_LARGEST_SHARE = 1 / 3  # of the rows, in one group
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
    tables: Sequence[Table],
    rows: Mapping[str, np.ndarray],
    copies: np.ndarray,
    labels: np.ndarray | None,
    kind: Kind,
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
        and not (kind in SEARCHES and _share_decided(ids.numbers, by=copies) < 0.9)
    ]
    # Two "speakers" are a category. And where nothing is trained, no score depends on the answer.
    found = [
        ids
        for ids in found
        if not ids.are_too_few or ("train" in rows and is_called_id(ids.name.strip("'\"")))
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


def _columns(tables: Sequence[Table], options: Options) -> list[Ids]:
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


def _renames(numbers: np.ndarray, labels: np.ndarray | None, kind: Kind) -> bool:
    """Whether it names the label, or a set of labels. No fold could then learn a held-out class."""
    if labels is None or (kind == "scores" and labels.max() >= _MOST_GRADES):
        return False
    named = numbers != NO_ID
    return _share_decided(numbers[named], by=labels[named]) >= 0.95


def _doubt(ids: Ids, rows: Mapping[str, np.ndarray]) -> str | None:
    """Why the user has to say whether this column is the group."""
    naming = f"set `group: {ids.name}`."
    for first, second in combinations(rows, 2):
        shared = np.intersect1d(ids.numbers[rows[first]], ids.numbers[rows[second]])
        if count := int(np.isin(ids.numbers[rows[first]], shared[shared != NO_ID]).sum()):
            return (
                f"{count:,} of {len(rows[first]):,} {first} rows share their {ids.name} with "
                f"{second} rows, so a classifier could score by recognising it. To drop those "
                f"{first} rows, {naming}"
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
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(columns[0].numbers)
    every, links = np.arange(count), []
    for ids in columns:
        _, firsts, inverse = np.unique(ids.numbers, return_index=True, return_inverse=True)
        links.append(np.where(ids.numbers == NO_ID, every, firsts[inverse]))
    ends = np.tile(every, len(columns)), np.concatenate(links)
    numbers = connected_components(coo_array((np.ones(len(ends[0])), ends), (count, count)))[1]
    has_none = np.all([ids.numbers == NO_ID for ids in columns], 0)
    return Ids(" or ".join(ids.name for ids in columns), np.where(has_none, NO_ID, numbers))
