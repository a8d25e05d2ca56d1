"""Queries that each have their own candidates."""

from untrained.tasks.own_search import Search
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.builders.judged import judged_rows
from untrained.tasks.task import Task


def build(draft: Draft) -> Task:
    search = Search.of_rows(draft.tested.source, judged_rows(draft.tested))
    return search.as_reranking(draft.name, draft.options.ignore_identical_ids is not False)
