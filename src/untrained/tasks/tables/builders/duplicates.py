"""A yes or no for each pair."""

import numpy as np

from untrained.errors import InputError
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.classes import say_classes
from untrained.tasks.tables.targets import parse_answer
from untrained.tasks.task import Split, Task


def build(draft: Draft) -> Task:
    table, pairs = draft.tested, draft.tested_texts(2)
    answers = np.array(table.parse(table.columns.target, parse_answer))
    if not np.ptp(answers):
        raise InputError(f"{table.source}: every pair has the same label; it needs yeses and noes.")
    say_classes(table.source, ("no", "yes"), answers)
    return draft.task({"test": Split(pairs, answers)})
