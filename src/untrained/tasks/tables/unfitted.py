"""A table as a task of a kind that trains nothing. Its text stays raw."""

from collections.abc import Callable
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.progress import say
from untrained.raw_text import RawText
from untrained.tasks.own_search import Search
from untrained.tasks.tables import fields
from untrained.tasks.tables.classes import classes_in, say_classes
from untrained.tasks.tables.ids import numbered
from untrained.tasks.tables.lists import as_list
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, is_blank
from untrained.tasks.tables.targets import parse_answer, parse_relevance, scores_in
from untrained.tasks.task import Rules, Split, Task
from untrained.text import Sentence, as_text


def _columns(table: UserTable, options: Options, count: int) -> tuple[list[Sentence], ...]:
    if len(table.columns.sentences) != count:
        needed = "pairs: set `sentence1` and `sentence2`" if count == 2 else "one text: set `text`"
        raise InputError(f"{table.source}: `kind: {options.kind}` needs {needed}.")
    tokens = fields.SentenceParser(options.tokenised)

    def parse(field: Any) -> Sentence:
        if options.tokenised or isinstance(field, list | tuple):
            return tokens(field)
        return RawText(fields.as_plain_text(field))

    return tuple(table.parse(place, parse) for place in table.columns.sentences)


def _clustering(name: str, table: UserTable, options: Options) -> Task:
    columns = _columns(table, options, 1)
    targets, classes = classes_in([table], {"test": np.arange(len(table.rows))}, options)
    if len(classes) == len(targets):
        raise InputError(
            f"{table.source}: no two rows have the same label, so there are no clusters."
        )
    return Task(
        name, "clustering", {"test": Split(columns, targets)}, classes, Rules(is_user_table=True)
    )


def _similarity(name: str, table: UserTable, options: Options) -> Task:
    columns = _columns(table, options, 2)
    test = Split(columns, scores_in([table], {"test": np.arange(len(table.rows))}, options))
    return Task(
        name, "similarity", {"test": test}, rules=Rules(is_user_table=True, metric="spearman")
    )


def _duplicates(name: str, table: UserTable, options: Options) -> Task:
    columns = _columns(table, options, 2)
    answers = np.array(table.parse(table.columns.target, parse_answer))
    if not np.ptp(answers):
        raise InputError(f"{table.source}: every pair has the same label; it needs yeses and noes.")
    say_classes(table.source, ("no", "yes"), answers)
    return Task(
        name, "duplicates", {"test": Split(columns, answers)}, rules=Rules(is_user_table=True)
    )


def _bitext(name: str, table: UserTable, options: Options) -> Task:
    columns = _columns(table, options, 2)
    kept = _unambiguous_pairs(columns)
    if len(kept) < 2:
        raise InputError(f"{table.source} has one pair, so there is no translation to choose.")
    if repeats := len(table.rows) - len(kept):
        say(
            f"{table.source}: {repeats:,} of {len(table.rows):,} pairs share a sentence with "
            "another, and are left out, so that each sentence has one right translation."
        )
    test = Split(tuple([own[row] for row in kept] for own in columns), np.zeros(len(kept), int))
    return Task(name, "bitext", {"test": test}, rules=Rules(is_user_table=True))


def _unambiguous_pairs(columns: tuple[list[Sentence], ...]) -> np.ndarray:
    """The first of each set of rows that a shared sentence joins, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts, seconds = (numbered(fields.class_key(as_text(one)) for one in own) for own in columns)
    count = len(firsts)
    links = coo_array((np.ones(count), (firsts, count + seconds)), (2 * count, 2 * count))
    return np.sort(np.unique(connected_components(links)[1][firsts], return_index=True)[1])


def _retrieval(name: str, table: UserTable, options: Options) -> Task:
    # As in BEIR, the splits share one corpus.
    corpus = (document for whole in table.whole for _, document, _ in _judged_rows(whole))
    search = Search.of_rows(table.source, _judged_rows(table), corpus)
    return search.as_retrieval(name, options.ignore_identical_ids is not False)


def _reranking(name: str, table: UserTable, options: Options) -> Task:
    search = Search.of_rows(table.source, _judged_rows(table))
    return search.as_reranking(name, options.ignore_identical_ids is not False)


def _judged_rows(table: UserTable) -> list[tuple[str, str, int]]:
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


UNFITTED: dict[str | None, Callable[[str, UserTable, Options], Task]] = {
    "retrieval": _retrieval,
    "reranking": _reranking,
    "clustering": _clustering,
    "similarity": _similarity,
    "duplicates": _duplicates,
    "bitext": _bitext,
}
