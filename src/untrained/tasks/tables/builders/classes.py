"""A class for each text or pair."""

from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.classes import classes_in
from untrained.tasks.task import Task


def build(draft: Draft) -> Task:
    return draft.trained(classes_in, metric=draft.options.metric)
