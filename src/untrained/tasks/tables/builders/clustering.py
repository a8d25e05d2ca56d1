"""A class for each text, which its cluster should match."""

from untrained.errors import InputError
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.classes import classes_in
from untrained.tasks.task import Split, Task


def build(draft: Draft) -> Task:
    texts = draft.tested_texts(1)
    targets, classes = draft.tested_targets(classes_in)
    if len(classes) == len(targets):
        raise InputError(
            f"{draft.tested.source}: no two rows have the same label, so there are no clusters."
        )
    return draft.task({"test": Split(texts, targets)}, classes)
