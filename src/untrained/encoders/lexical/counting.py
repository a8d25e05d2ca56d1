"""Which n-grams of a corpus become features."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from untrained.encoders.scripts import STRAY_SHARE, folded, is_plain, words_and_signs
from untrained.raw_text import role_of
from untrained.text import Sentence, as_text

_WORD = r"\w+|[^\w\s]"  # scikit-learn's own pattern drops punctuation and one-letter words


@dataclass(frozen=True)
class Counting:
    """The settings of `NGrams`."""

    ranges: tuple[tuple[Any, ...], ...]  # scikit-learn's analyser, the least and the greatest n
    min_count: int
    max_features: int | None

    def counter(self, kind: str, every_script: bool, **options: Any) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer  # most planning needs none

        words: dict[str, Any] = {"token_pattern": _WORD}
        if every_script:
            words = {"token_pattern": None, "tokenizer": words_and_signs}
        return CountVectorizer(
            analyzer=kind,
            ngram_range=next(own[1:] for own in self.ranges if own[0] == kind),
            preprocessor=folded if every_script else str.lower,
            dtype=np.float32,
            **(words if kind == "word" else {}),
            **options,
        )

    def kept(
        self, kind: str, every_script: bool, texts: list[str], queries: list[str]
    ) -> dict[str, int]:
        """In sorted order, each with the number of `texts` that have it.

        Queries count toward `min_count`, since a word that one document has is what finds it.
        """
        # Counted here because CountVectorizer keeps a matrix of the whole corpus to fit, and
        # breaks ties at `max_features` in an order that depends on the processor.
        ngrams_of = self.counter(kind, every_script).build_analyzer()
        counts, asked = (
            Counter(chain.from_iterable(set(ngrams_of(text)) for text in own))
            for own in (texts, queries)
        )
        common = sorted(one for one, n in counts.items() if n + asked[one] >= self.min_count)
        kept = sorted(common, key=counts.__getitem__, reverse=True)[: self.max_features]
        return {ngram: counts[ngram] for ngram in sorted(kept)}

    def label(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> str:
        if needs_every_script(training):
            return "scripts"
        searched = self.min_count > 1 and queries_among(everything)
        has_room = searched and any(self._has_room(kind, training) for kind, *_ in self.ranges)
        return "queries" if has_room else ""

    def _has_room(self, kind: str, training: Sequence[Sentence]) -> bool:
        """For n-grams rarer than `min_count`. The start of a large corpus shows that it has not."""
        if self.max_features is None:
            return True
        ngrams_of = self.counter(kind, every_script=False).build_analyzer()
        counts, common = Counter[str](), 0
        for sentence in training:
            counts.update(ngrams := set(ngrams_of(as_text(sentence))))
            common += sum(counts[ngram] == self.min_count for ngram in ngrams)
            if common >= self.max_features:
                return False
        return True


def needs_every_script(sentences: Sequence[Sentence]) -> bool:
    others = (text for text in map(as_text, sentences) if not is_plain(text))
    return any(islice(others, int(STRAY_SHARE * len(sentences)), None))


def queries_among(sentences: Iterable[Sentence]) -> list[str]:
    return [as_text(one) for one in sentences if role_of(one) == "query"]
