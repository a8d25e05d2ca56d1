"""A table as a task of a kind that trains nothing. Its text stays raw."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.raw_text import RawText
from untrained.tasks.judged import splits_of_rows
from untrained.tasks.tables import fields
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import Table, is_blank
from untrained.tasks.tables.targets import classes_in, parse_answer, parse_relevance, scores_in
from untrained.tasks.task import Rules, Split, Task
from untrained.text import Sentence, as_text

_LIST = re.compile(r"""\[\s*(["'].*)?\]""", re.DOTALL)


def _columns(table: Table, options: Options, count: int) -> tuple[list[Sentence], ...]:
    if len(table.columns.sentences) != count:
        needed = "pairs: set `sentence1` and `sentence2`" if count == 2 else "one text: set `text`"
        raise InputError(f"{table.source}: `kind: {options.kind}` needs {needed}.")
    tokens = fields.SentenceParser(options.tokenised)

    def parse(field: Any) -> Sentence:
        if options.tokenised or isinstance(field, list | tuple):
            return tokens(field)
        return RawText(fields.as_plain_text(field))

    return tuple(table.parse(place, parse) for place in table.columns.sentences)


def _clustering(name: str, table: Table, options: Options) -> Task:
    columns = _columns(table, options, 1)
    targets, classes = classes_in([table], np.arange(len(table.rows)), options, "row")
    if len(classes) == len(targets):
        raise InputError(
            f"{table.source}: no two rows have the same label, so there are no clusters."
        )
    return Task(name, "clustering", {"test": Split(columns, targets)}, classes, Rules(own=True))


def _similarity(name: str, table: Table, options: Options) -> Task:
    columns = _columns(table, options, 2)
    test = Split(columns, scores_in([table], {"test": np.arange(len(table.rows))}, options))
    return Task(name, "similarity", {"test": test}, rules=Rules(own=True, metric="spearman"))


def _duplicates(name: str, table: Table, options: Options) -> Task:
    columns = _columns(table, options, 2)
    answers = np.array(table.parse(table.columns.target, parse_answer))
    if not np.ptp(answers):
        raise InputError(f"{table.source}: every pair has the same label; it needs yeses and noes.")
    return Task(name, "duplicates", {"test": Split(columns, answers)}, rules=Rules(own=True))


def _bitext(name: str, table: Table, options: Options) -> Task:
    columns, count = _columns(table, options, 2), len(table.rows)
    if count < 2:
        raise InputError(f"{table.source} has one pair, so there is no translation to choose.")
    for place, column in zip(table.columns.sentences, columns, strict=True):
        if repeats := count - len(set(map(as_text, column))):
            warn(
                f"{table.source}: {repeats:,} of {count:,} sentences in {table.names[place]!r} "
                "repeat an earlier one. Of rows that share a sentence, only one can be right."
            )
    test = Split(columns, np.zeros(count, int))
    return Task(name, "bitext", {"test": test}, rules=Rules(own=True))


def _retrieval(name: str, table: Table, options: Options) -> Task:
    # As in BEIR, the splits share one corpus.
    corpus = (document for whole in table.whole for _, document, _ in _judged_rows(whole))
    return Task(name, "retrieval", splits_of_rows(table.source, _judged_rows(table), corpus))


def _reranking(name: str, table: Table, options: Options) -> Task:
    return Task(name, "reranking", splits_of_rows(table.source, _judged_rows(table), None))


def _judged_rows(table: Table) -> list[tuple[str, str, int]]:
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
    """A list of texts, such a list in JSON, one text, or none."""
    if is_blank(field):
        return []
    if isinstance(field, str) and _LIST.fullmatch(field.strip()):
        try:
            field = json.loads(field, strict=False)
        except (ValueError, RecursionError):
            raise InputError(
                'this list of texts is not JSON, as in ["one", "two"]. Save the table as JSON '
                "Lines or Parquet, which keep lists."
            ) from None
    return [*map(_parse_text, field if isinstance(field, list | tuple) else [field])]


UNFITTED: dict[str | None, Callable[[str, Table, Options], Task]] = {
    "retrieval": _retrieval,
    "reranking": _reranking,
    "clustering": _clustering,
    "similarity": _similarity,
    "duplicates": _duplicates,
    "bitext": _bitext,
}
