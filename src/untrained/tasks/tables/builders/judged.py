"""The rows of a table of queries and documents."""

from typing import Any

from untrained.errors import InputError
from untrained.tasks.tables import fields
from untrained.tasks.tables.lists import as_list
from untrained.tasks.tables.table import UserTable, is_blank
from untrained.tasks.tables.targets import parse_relevance


def judged_rows(table: UserTable) -> list[tuple[str, str, int]]:
    """A query, a document and its relevance."""
    first, *others = table.columns.sentences
    queries, target = table.parse(first, _parse_text), table.columns.target
    if table.columns.lists:
        return [
            (query, text, relevance)
            for place, relevance in zip(others, (1, 0), strict=False)
            for query, texts in zip(queries, table.parse(place, _parse_texts), strict=True)
            for text in texts
        ]
    labels = [1] * len(queries) if target is None else table.parse(target, parse_relevance)
    return [*zip(queries, table.parse(others[0], _parse_text), labels, strict=True)]


def _parse_text(field: Any) -> str:
    if text := fields.as_plain_text(field):
        return text
    raise InputError("a query or document is empty. Remove it.")


def _parse_texts(field: Any) -> list[str]:
    return [] if is_blank(field) else [*map(_parse_text, as_list(field))]
