"""Tf-idf on the word and character n-grams of the raw text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field

from untrained.encoders.base import Allocate, SparseEncoder
from untrained.encoders.lexical.counting import Counting, needs_every_script, queries_among
from untrained.errors import InputError, NotFitted
from untrained.progress import progress
from untrained.settings import Count
from untrained.text import Sentence, as_text

Range = Annotated[list[Count], Field(min_length=2, max_length=2)]  # the least and greatest n

_SENTENCES_AT_ONCE = 8192


class _Vocabulary(NamedTuple):
    ngrams: list[str]
    idf: np.ndarray


def _weighted(counts: dict[str, int], total: int) -> _Vocabulary:
    idf = 1 + np.log((1 + total) / (1 + np.array([*counts.values()])))
    return _Vocabulary([*counts], idf.astype(np.float32))


@dataclass(eq=False, kw_only=True)
class NGrams(SparseEncoder):
    """h = [unit(x_words), unit(x_characters)], with x_g = (1 + ln count(g)) idf(g) for n-gram g.

    idf(g) = 1 + ln((1 + N) / (1 + df(g))), where df(g) of the N sentences given to `fit` contain g.
    Text is lower-cased. Character n-grams stay within a word and the spaces around it.
    In a script without spaces, each letter counts as a word.
    The features are a SciPy CSR matrix, whose width is known after fitting.
    """

    name = "ngrams"

    word_range: Range | None = field(default_factory=lambda: [1, 2])  # None leaves words out
    char_range: Range | None = field(default_factory=lambda: [2, 4])
    min_count: Count = 2  # an n-gram must occur in this many sentences, or documents and queries
    max_features: Count | None = 10000  # of each kind: those that occur in the most sentences

    _every_script = False  # fitting sets it; files and pickles of version 0.1 lack it

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._ranges:
            raise InputError("ngrams needs a word_range or a char_range, such as [1,2].")
        for least, greatest in self._ranges.values():
            if least > greatest:
                raise InputError(f"The range [{least},{greatest}] must start with the smaller n.")
        self._vocabularies: dict[str, _Vocabulary] = {}

    @property
    def _ranges(self) -> dict[str, list[int]]:
        """By the name of scikit-learn's analyser."""
        ranges = {"word": self.word_range, "char_wb": self.char_range}
        return {kind: span for kind, span in ranges.items() if span}

    @property
    def _splitter(self) -> Counting:
        ranges = tuple((kind, *span) for kind, span in self._ranges.items())
        return Counting(ranges, self.min_count, self.max_features)

    @property
    def _width(self) -> int:
        return sum(len(vocabulary.ngrams) for vocabulary in self._vocabularies.values())

    @property
    def _fitted(self) -> dict[str, _Vocabulary]:
        if not self._vocabularies:
            raise NotFitted(
                "ngrams takes its vocabulary from a corpus, but is not fitted. "
                "Call its fit(corpus) first, or give `untrained encode` --fit FILE."
            )
        return self._vocabularies

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        texts, queries = [*map(as_text, training)], queries_among(everything)
        with progress("Counting n-grams", None):
            every_script = needs_every_script(training)
            found = {
                kind: _weighted(self._splitter.kept(kind, every_script, texts, queries), len(texts))
                for kind in self._ranges
            }
        if not any(vocabulary.ngrams for vocabulary in found.values()):
            raise InputError(
                f"No n-gram occurs in min_count={self.min_count} of the {len(texts):,} sentences "
                "that ngrams is fitted on. Give it more text, or a lower min_count."
            )
        self._vocabularies = {kind: own for kind, own in found.items() if own.ngrams}
        self._every_script = every_script

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Any:
        from scipy.sparse import csr_matrix, hstack, vstack
        from sklearn.preprocessing import normalize

        counters = [
            (self._splitter.counter(kind, self._every_script, vocabulary=own.ngrams), own.idf)
            for kind, own in self._fitted.items()
        ]
        parts = [csr_matrix((0, self._width), dtype=np.float32)]
        with progress("Encoding with ngrams", len(sentences)) as advance:
            for start in range(0, len(sentences), _SENTENCES_AT_ONCE):
                texts = [as_text(one) for one in sentences[start : start + _SENTENCES_AT_ONCE]]
                blocks = []
                for counter, idf in counters:
                    block = counter.transform(texts)
                    block.data = (1 + np.log(block.data)) * idf[block.indices]
                    blocks.append(normalize(block, copy=False))
                parts.append(hstack(blocks, format="csr"))
                advance(len(texts))
        return vstack(parts, format="csr")

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        # At most one entry of 8 bytes for each character and n, held twice while rows are stacked.
        sizes = sum(greatest - least + 1 for least, greatest in self._ranges.values())
        return 16 * sizes * sum(len(as_text(sentence)) + 2 for sentence in sentences)

    @property
    def _weight_bytes(self) -> int:
        return sum(
            own.idf.nbytes + sum(map(len, own.ngrams)) for own in self._vocabularies.values()
        )

    def state(self) -> dict[str, Any]:
        idf = {f"idf/{kind}": torch.from_numpy(own.idf) for kind, own in self._fitted.items()}
        ngrams = {kind: own.ngrams for kind, own in self._fitted.items()}
        return {"ngrams": ngrams, "every_script": self._every_script, **idf}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._every_script = bool(state.get("every_script"))
        self._vocabularies = {
            kind: _Vocabulary(ngrams, state[f"idf/{kind}"].view(len(ngrams)).numpy().copy())
            for kind, ngrams in state["ngrams"].items()
        }
