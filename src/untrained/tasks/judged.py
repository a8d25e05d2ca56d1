"""Queries, documents and judgements by id, checked and numbered for retrieval or reranking."""

from collections.abc import Collection, Mapping

import numpy as np

from untrained.errors import InputError, warn
from untrained.raw_text import RawText
from untrained.tasks.task import Split

MOST_RELEVANT = 10_000  # trec_eval keeps a counter for every level

Texts = Mapping[str, str]  # by id
Judgements = Mapping[str, Mapping[str, int]]  # a query's id -> a document's id -> its relevance


def searched_splits(
    source: str,
    queries: Texts,
    documents: Texts,
    judgements: Judgements,
    candidates: Mapping[str, Collection[str]] | None = None,
    ignore_identical_ids: bool = False,
) -> dict[str, Split]:
    """The splits `documents` and `test` (the judged queries), each in the order of its ids.

    A query's target is the number of the document that it may not find, or -1. A judged document
    that it cannot find has a number past the last. With `candidates`, it can find only those.
    """
    asked = sorted(query for query, own in judgements.items() if own)
    if unknown := [query for query in asked if query not in queries]:
        raise InputError(f"{source}: {counted(unknown, asked)} judged queries have no text.")
    if not asked or not documents:
        raise InputError(f"{source} has no {'documents' if asked else 'judged queries'}.")
    numbers = {document: number for number, document in enumerate(sorted(documents))}
    barred = {query for query in asked if ignore_identical_ids and query in numbers}
    rows, lost, hopeless = [], [], []
    for number, query in enumerate(asked):
        own = judgements[query]
        findable: Collection[str] = numbers
        if candidates is not None:
            offered = set(candidates.get(query, ())) - (barred & {query})
            findable = _candidates(source, query, offered, numbers)
            own = {**dict.fromkeys(findable, 0), **own}
        for place, (document, relevance) in enumerate(sorted(own.items())):
            if relevance > MOST_RELEVANT:
                raise InputError(f"{source}: a relevance is over the limit of {MOST_RELEVANT:,}.")
            if relevance > 0 and document not in numbers:
                lost.append(document)
            found = numbers[document] if document in findable else len(numbers) + place
            rows.append((number, found, max(relevance, 0)))
        if max(own.values()) <= 0:
            hopeless.append(query)
    table = np.array(rows, np.int64)
    if not table[table[:, 1] < len(numbers), 2].any():
        example = f", such as {lost[0][:40]!r}: are the ids written alike?" if lost else "."
        raise InputError(f"{source}: no query has a relevant document in the corpus{example}")
    if lost:
        warn(
            f"{source}: {counted(lost, np.flatnonzero(table[:, 2]))} relevant documents are not "
            "in the corpus. They count as never found."
        )
    if hopeless:
        warn(
            f"{source}: {counted(hopeless, asked, queries)} queries have no relevant document. "
            "Each scores 0 with every encoder."
        )
    for what, texts, ids in (("documents", documents, numbers), ("queries", queries, asked)):
        if empty := [one for one in ids if not texts[one].strip()]:
            warn(f"{source}: {counted(empty, ids)} {what} are empty. They are kept.")
    targets = np.array([numbers[query] if query in barred else -1 for query in asked])
    return {
        "documents": Split(
            ([RawText(documents[one], "document") for one in numbers],), np.zeros(len(numbers), int)
        ),
        "test": Split(
            ([RawText(queries[one], "query") for one in asked],), targets, table, ids=asked
        ),
    }


def _candidates(source: str, query: str, own: set[str], known: Collection[str]) -> set[str]:
    if not own:
        raise InputError(f"{source}: the query {query[:40]!r} has no candidates.")
    if unknown := sorted(document for document in own if document not in known):
        raise InputError(
            f"{source}: {counted(unknown, own)} candidates of the query {query[:40]!r} are not "
            "in the corpus."
        )
    return own


def counted(some: list[str], among: Collection[object], texts: Texts | None = None) -> str:
    """As in "3 (such as 'd7') of 120". With `texts`, the example is a text and not its id."""
    example = texts[some[0]] if texts else some[0]
    return f"{len(some):,} (such as {example[:40]!r}) of {len(among):,}"
