"""A score for each text or pair."""

from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.targets import scores_in
from untrained.tasks.task import Task


def build(draft: Draft) -> Task:
    return draft.trained(scores_in, rescales_scores=True)
