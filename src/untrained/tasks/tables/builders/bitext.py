"""Sentences and their translations."""

import numpy as np

from untrained.errors import InputError
from untrained.progress import say
from untrained.tasks.tables import fields
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.ids import numbered
from untrained.tasks.task import Split, Task
from untrained.text import Sentence, as_text


def build(draft: Draft) -> Task:
    table, columns = draft.tested, draft.tested_texts(2)
    kept = _unambiguous_pairs(columns)
    if len(kept) < 2:
        raise InputError(f"{table.source} has one pair, so there is no translation to choose.")
    if repeats := len(table.rows) - len(kept):
        say(
            f"{table.source}: {repeats:,} of {len(table.rows):,} pairs share a sentence with "
            "another, and are left out, so that each sentence has one right translation."
        )
    test = Split(tuple([own[row] for row in kept] for own in columns), np.zeros(len(kept), int))
    return draft.task({"test": test})


def _unambiguous_pairs(columns: tuple[list[Sentence], ...]) -> np.ndarray:
    """The first of each set of rows that a shared sentence joins, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts, seconds = (numbered(fields.class_key(as_text(one)) for one in own) for own in columns)
    count = len(firsts)
    links = coo_array((np.ones(count), (firsts, count + seconds)), (2 * count, 2 * count))
    return np.sort(np.unique(connected_components(links)[1][firsts], return_index=True)[1])
