"""Latent semantic analysis (Deerwester et al., 1990)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from untrained import defaults
from untrained.encoders.base import Allocate, TextEncoder
from untrained.encoders.lexical.languages import Language, languages_of
from untrained.encoders.lexical.terms import AUTO, Analyser
from untrained.errors import NotFitted, warn
from untrained.progress import progress
from untrained.settings import Count
from untrained.text import Sentence, as_text

_SENTENCES_AT_ONCE = 8192
_SPARE_DIRECTIONS = 50  # with scikit-learn's 10, its fixed draw would decide the last directions
_ROUNDING = 1e-4  # a singular value below this share of the first is 0


class _Space(NamedTuple):
    languages: dict[str, Language]
    terms: list[str]
    idf: np.ndarray  # [terms]
    directions: np.ndarray  # [terms, at most dim]


@dataclass(eq=False, kw_only=True)
class LSA(TextEncoder):
    """h = unit(V^T x), with x = unit((1 + ln count(t)) idf(t)) over the terms t.

    V [terms, dim] holds the first right singular vectors of the x of the N sentences given to
    `fit`, and zeros where those have fewer. idf(t) = 1 + ln((1 + N) / (1 + df(t))).
    Terms are stems without stop words, in the language of those sentences, as for BM25.
    """

    name = "lsa"
    libraries = ("bm25s", "PyStemmer", "py3langid")
    _device = torch.device("cpu")  # whatever `device` is, so it keeps no other job off a GPU

    dim: Count = defaults.DIM
    min_count: Count = 2  # a term must occur in this many sentences

    def __post_init__(self) -> None:
        super().__post_init__()
        self._space: _Space | None = None

    @property
    def _width(self) -> int:
        return self.dim

    @property
    def _fitted(self) -> _Space:
        if not self._space:
            raise NotFitted(
                "lsa takes its directions from a corpus, but is not fitted. "
                "Call its fit(corpus) first, or give `untrained encode` --fit FILE."
            )
        return self._space

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        with progress("Fitting lsa", None):
            languages = languages_of(map(as_text, training))
            texts = _terms_of(training, languages)
            counts = Counter(chain.from_iterable(map(set, texts)))
            terms = sorted(term for term, count in counts.items() if count >= self.min_count)
            found_in = np.array([counts[term] for term in terms], np.float32)
            idf = 1 + np.log((1 + len(texts)) / (1 + found_in))
            directions = np.zeros((0, 0), np.float32)
            if terms:
                directions = _directions(_tfidf(texts, terms, idf), self.dim)
            else:
                warn(f"lsa gives zeros: no term occurs in min_count={self.min_count} sentences.")
        self._space = _Space(languages, terms, idf, directions)

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        languages, terms, idf, directions = self._fitted
        features = allocate(len(sentences), self.dim).zero_()
        with progress("Encoding with lsa", len(sentences)) as advance:
            for start in range(0, len(sentences) if terms else 0, _SENTENCES_AT_ONCE):
                rows = slice(start, start + _SENTENCES_AT_ONCE)
                found = _tfidf(_terms_of(sentences[rows], languages), terms, idf) @ directions
                # Of a text that lies outside the directions, only rounding would be left to scale.
                found[np.linalg.norm(found, axis=1) < _ROUNDING] = 0
                unit = torch.nn.functional.normalize(torch.from_numpy(found))
                features[rows, : unit.shape[1]] = unit
                advance(len(found))
        return features

    @property
    def _weight_bytes(self) -> int:
        return self._space.directions.nbytes if self._space else 0

    def state(self) -> dict[str, Any]:
        languages, terms, idf, directions = self._fitted
        tensors = {"idf": torch.from_numpy(idf), "directions": torch.from_numpy(directions)}
        # A list, since the order of the scripts counts.
        listed = [[script, *language] for script, language in languages.items()]
        return {"languages": listed, "terms": terms, **tensors}

    def restore(self, state: Mapping[str, Any]) -> None:
        terms, directions = state["terms"], state["directions"]
        self._space = _Space(
            {script: Language(*language) for script, *language in state["languages"]},
            terms,
            state["idf"].view(len(terms)).numpy().copy(),
            directions.view(len(terms), directions.shape[1]).numpy().copy(),
        )


def _terms_of(sentences: Sequence[Sentence], languages: dict[str, Language]) -> list[list[str]]:
    # Frequent words would take the first directions, so English loses more of them than for BM25.
    analyser = Analyser(AUTO, AUTO, languages, english_stop_words="en_plus")
    return [*analyser.terms(map(as_text, sentences))]


def _tfidf(texts: list[list[str]], terms: list[str], idf: np.ndarray) -> Any:
    """CSR [texts, terms]"""
    from sklearn.feature_extraction.text import CountVectorizer  # most planning needs none
    from sklearn.preprocessing import normalize

    matrix = CountVectorizer(analyzer=list, vocabulary=terms, dtype=np.float32).transform(texts)
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    return normalize(matrix, copy=False)


def _directions(matrix: Any, most: int) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    # The draw is fixed, and without `transpose` the order of the rows plays no part in it.
    _, values, directions = randomized_svd(
        matrix,
        min(most, *matrix.shape),
        n_oversamples=_SPARE_DIRECTIONS,
        n_iter=7,
        transpose=False,
        random_state=0,
    )
    return np.ascontiguousarray(directions[values > _ROUNDING * values[0]].T)
