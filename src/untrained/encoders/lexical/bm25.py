"""BM25, computed by bm25s, as sparse vectors whose dot product is its score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from untrained.encoders.base import Allocate, Sentences, SparseEncoder
from untrained.encoders.lexical.languages import Language
from untrained.encoders.lexical.terms import (
    AUTO,
    Analyser,
    TermSplitter,
    documents_among,
    stop_list,
)
from untrained.errors import InputError, unknown
from untrained.progress import progress
from untrained.raw_text import RawText, role_of
from untrained.text import Sentence, as_text


class _Index(NamedTuple):
    terms: list[str]
    row_of: dict[str, int]  # by a document's text
    weights: Any  # CSR [documents, terms]
    queries: set[str]  # the task's, in case they come again as plain text
    analyser: Analyser | None = None  # none for English, and in a pickle of version 0.1


@dataclass(eq=False, kw_only=True)
class BM25(SparseEncoder):
    """A query is its terms' counts, and a document idf(t) tf / (tf + k1 (1 - b + b length / mean)).

    idf(t) = ln(1 + (N - df(t) + 0.5) / (df(t) + 0.5)), as in Lucene, over the N documents given to
    `fit`. Terms are lower-cased Snowball stems without stop words, by default those of the
    documents' language; scripts without spaces give n-grams of letters. Whatever is no query is a
    document, and must have been given to `fit`.
    """

    name = "bm25"
    uses_dot_product = True
    libraries = ("bm25s", "PyStemmer", "py3langid")

    k1: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.5
    b: Annotated[float, Field(ge=0, le=1)] = 0.75
    stop_words: str | None = AUTO  # a language that bm25s has a list for
    stemmer: str | None = AUTO  # one of Snowball's

    def __post_init__(self) -> None:
        import Stemmer

        super().__post_init__()
        if self.stemmer not in (None, AUTO, *Stemmer.algorithms()):
            raise unknown("stemmer", self.stemmer, [AUTO, *Stemmer.algorithms()])
        if self.stop_words not in (None, AUTO, "english") and not stop_list(self.stop_words):
            raise InputError(
                f"bm25s has no stop words for {self.stop_words!r}. Name a language such as "
                "german, or set stop_words to null."
            )
        self._index: _Index | None = None

    @property
    def _splitter(self) -> TermSplitter:
        return TermSplitter(self.stemmer, self.stop_words)

    def _terms(self, texts: list[str], analyser: Analyser | None) -> Iterable[list[str]]:
        return analyser.terms(texts) if analyser else self._splitter.terms_of_bm25s(texts)

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        import bm25s
        from scipy.sparse import csc_matrix

        texts = documents_among(training)
        queries = {as_text(one) for one in everything if role_of(one) == "query"}
        with progress("Indexing with bm25", None):
            analyser = self._splitter.analyser(training, everything)
            numbers = defaultdict[str, int](count().__next__)
            numbered = [[*map(numbers.__getitem__, own)] for own in self._terms(texts, analyser)]
            if not (terms := sorted(numbers)):
                raise InputError(f"bm25 finds no word to index in {len(texts):,} documents.")
            columns = [numbers[term] for term in terms]
            model = bm25s.BM25(k1=self.k1, b=self.b, csc_backend="scipy")
            model.index((numbered, dict(numbers)), show_progress=False)
        parts = tuple(model.scores[part] for part in ("data", "indices", "indptr"))
        weights = csc_matrix(parts, shape=(len(texts), len(terms)))[:, columns].tocsr()
        row_of = {text: row for row, text in enumerate(texts)}
        self._index = _Index(terms, row_of, weights, queries, analyser)

    @property
    def _width(self) -> int:
        return len(self._index.terms) if self._index else 0

    def encode_query(self, sentences: Sentences) -> Any:
        """A row for each query: `encode_query(queries) @ encode(documents).T` are their scores."""
        return self.embed([RawText(as_text(one), "query") for one in self._as_sentences(sentences)])

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Any:
        from scipy.sparse import vstack
        from sklearn.feature_extraction.text import CountVectorizer

        if not (index := self._index):
            raise InputError("bm25 has indexed no documents. Call its fit(documents) first.")
        queries, rows = list[str](), []
        for sentence in sentences:
            text, is_query = as_text(sentence), role_of(sentence) == "query"
            if text in index.row_of and not is_query:
                rows.append(index.row_of[text])
            elif is_query or text in index.queries:
                rows.append(index.weights.shape[0] + len(queries))
                queries.append(text)
            else:
                raise InputError(
                    "bm25 weighs only the documents that it has indexed, and this text is "
                    "none of them. For a task with training rows, use ngrams."
                )
        counter = CountVectorizer(analyzer=list, vocabulary=index.terms, dtype=np.float32)
        counts = [counter.transform(self._terms(queries, index.analyser))] if queries else []
        return vstack([index.weights, *counts], format="csr")[rows]

    def _pickled_state(self) -> dict[str, Any] | None:
        if not (index := self._index):
            return None
        state = index._asdict()
        if index.analyser:
            languages = {script: tuple(own) for script, own in index.analyser.languages.items()}
            state["analyser"] = vars(index.analyser) | {"languages": languages}
        return state

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        if analyser := state["analyser"]:
            languages = {script: Language(*own) for script, own in analyser["languages"].items()}
            analyser = Analyser(**analyser | {"languages": languages})
        self._index = _Index(**state)._replace(analyser=analyser)

    @property
    def _weight_bytes(self) -> int:
        return 2 * self._index.weights.data.nbytes if self._index else 0

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        return 2 * self._weight_bytes  # stacked with the queries, then put in order
