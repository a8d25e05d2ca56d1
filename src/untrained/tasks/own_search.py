"""A user's queries, documents and judgements as a task that no accident of the files can decide.

Published tasks are scored as MTEB scores them, and do not come here.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from untrained.errors import InputError, warn
from untrained.progress import say
from untrained.tasks.judged import Judgements, Texts, counted, searched_splits
from untrained.tasks.task import Rules, Task, id_of

_MOST_LOST = 0.05  # the share of relevant documents that a corpus may lack, as ArguAna's does


@dataclass(frozen=True)
class Search:
    source: str
    queries: Texts
    documents: Texts
    judgements: Judgements

    @classmethod
    def of_rows(
        cls, source: str, rows: Iterable[tuple[str, str, int]], corpus: Iterable[str] = ()
    ) -> "Search":
        """For rows of a query, a document and its relevance. A text's id is its hash."""
        queries, documents = {}, {id_of(text): text for text in corpus}
        judgements: dict[str, dict[str, int]] = {}
        repeats = 0
        for asked, found, relevance in rows:
            query, document = id_of(asked), id_of(found)
            queries[query], documents[document] = asked, found
            own = judgements.setdefault(query, {})
            repeats += document in own
            own[document] = max(relevance, own.get(document, relevance))
        if repeats:
            warn(
                f"{source}: {repeats:,} rows repeat an earlier query and document. Each such pair "
                "counts once, with its highest relevance."
            )
        return cls(source, queries, documents, judgements)

    def without_lost(self, skip_incomplete: bool) -> "Search":
        """Relevant documents that the corpus lacks would lower every encoder's score."""
        relevant = [one for own in self.judgements.values() for one in own if own[one] > 0]
        lost = [document for document in relevant if document not in self.documents]
        if not lost or len(lost) == len(relevant):  # then the ids are to blame
            return self
        problem = (
            f"{self.source}: {counted(lost, relevant)} relevant documents are not in the corpus."
        )
        if skip_incomplete:
            say(f"{problem} Their judgements are left out.")
            kept = {
                query: {document: own[document] for document in own if document in self.documents}
                for query, own in self.judgements.items()
            }
            return replace(self, judgements=kept)
        if len(lost) > _MOST_LOST * len(relevant):
            raise InputError(
                f"{problem} To leave out their judgements, set `skip_incomplete: true`."
            )
        return self

    def as_retrieval(self, name: str, bars_selves: bool, by_id: bool = False) -> Task:
        """With `by_id`, a query's self is the document with its id, as in MTEB."""
        search = self._without(self._unanswerable(), "are empty or have no relevant document")
        if by_id:
            barred = {query: {query} for query in search.judgements if query in self.documents}
        else:
            barred = search._selves(among_judged=False) if bars_selves else {}
        # Ties go by id, and ids such as pos7 and neg7 would give the answer away.
        renamed = {one: f"{id_of(text)} {one}" for one, text in self.documents.items()}
        splits = searched_splits(
            self.source,
            self.queries,
            {renamed[one]: text for one, text in self.documents.items()},
            {
                query: {renamed.get(one, one): relevance for one, relevance in own.items()}
                for query, own in search.judgements.items()
            },
        )
        if barred:
            numbers = {one: n for n, one in enumerate(sorted(renamed, key=renamed.__getitem__))}
            pairs = [
                (number, numbers[document])
                for number, query in enumerate(sorted(search.judgements))
                for document in barred.get(query, ())
            ]
            splits["documents"] = replace(splits["documents"], judgements=np.array(sorted(pairs)))
        # Naming the metric gives these cells other ids than those that retrieved without a match.
        return Task(name, "retrieval", splits, rules=Rules(is_user_table=True, metric="ndcg_at_10"))

    def as_reranking(self, name: str, bars_selves: bool) -> Task:
        """A query's candidates are its judged documents."""
        search = self._without(self._unanswerable(), "have no relevant candidate")
        barred = search._selves(among_judged=True) if bars_selves else {}
        judgements = {
            query: {one: own[one] for one in own if one not in barred.get(query, ())}
            for query, own in search.judgements.items()
        }
        certain = [query for query, own in judgements.items() if min(own.values()) > 0]
        if len(certain) == len(judgements):
            raise InputError(
                f"{self.source}: no candidate has the relevance 0, so any order is right. To "
                "search all of them for each query, set `kind: retrieval`."
            )
        search = replace(search, judgements=judgements)
        kept = search._without(certain, "have only relevant candidates").judgements
        documents = {one: self.documents[one] for own in kept.values() for one in own}
        splits = searched_splits(self.source, self.queries, documents, kept, kept)
        return Task(name, "reranking", splits)

    def _unanswerable(self) -> list[str]:
        """A judged query without a text is an error, which comes later."""
        return [
            query
            for query, own in self.judgements.items()
            if query in self.queries
            and (max(own.values(), default=0) <= 0 or not self.queries[query].strip())
        ]

    def _without(self, queries: list[str], reason: str) -> "Search":
        """Such queries score the same with every encoder, so they would only shift the mean."""
        if not queries:
            return self
        if len(queries) == len(self.judgements):
            raise InputError(f"{self.source}: no query has a relevant document.")
        some = counted(queries, self.judgements, self.queries)
        say(f"{self.source}: {some} queries {reason}, and are left out.")
        unwanted = set(queries)
        kept = {query: own for query, own in self.judgements.items() if query not in unwanted}
        return replace(self, judgements=kept)

    def _selves(self, among_judged: bool) -> dict[str, set[str]]:
        """For each query, the documents that only repeat it and are not judged relevant."""
        asked = {query: self.queries.get(query, "") for query in self.judgements}
        copies = {_folded(text): set[str]() for text in asked.values()}
        longest = 2 * max(map(len, asked.values()), default=0)
        for document, text in self.documents.items():
            if len(text) <= longest and (folded := _folded(text)) in copies:
                copies[folded].add(document)
        selves = {}
        for query, text in asked.items():
            judged = self.judgements[query]
            # Under the query's own id, it may have a title before it.
            is_there = query in self.documents and text in self.documents[query]
            found = copies[_folded(text)] | ({query} if is_there else set())
            found = found & judged.keys() if among_judged else found
            if own := {document for document in found if judged.get(document, 0) <= 0}:
                selves[query] = own
        if selves:
            say(
                f"{self.source}: {counted([*selves], asked, asked)} queries are among the "
                "documents, and may not find themselves. To let them, set "
                "`ignore_identical_ids: false`."
            )
        return selves


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
