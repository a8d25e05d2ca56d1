"""Queries that each search all documents."""

from untrained.tasks.own_search import Search
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.builders.judged import judged_rows
from untrained.tasks.task import Task


def build(draft: Draft) -> Task:
    # As in BEIR, the splits share one corpus.
    corpus = (document for table in draft.tables for _, document, _ in judged_rows(table))
    search = Search.of_rows(draft.tested.source, judged_rows(draft.tested), corpus)
    return search.as_retrieval(draft.name, draft.options.ignore_identical_ids is not False)
