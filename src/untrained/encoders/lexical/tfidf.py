"""The tf-idf weighted average of word vectors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from torch import Tensor

from untrained.encoders.lexical.weighted import Frequencies, WeightedAverage
from untrained.text import Sentence


@dataclass(eq=False, kw_only=True)
class TFIDF(WeightedAverage):
    """h = sum_t idf(w_t) e_t / sum_t idf(w_t), with idf(w) = 1 + ln((1 + N) / (1 + df(w))).

    df(w) of the N sentences given to `fit` contain w. A repeated word is summed again: its tf.
    """

    name = "tfidf"

    def _count(self, corpus: Sequence[Sentence]) -> Frequencies:
        counts = Counter(word for sentence in corpus for word in dict.fromkeys(sentence))
        return Frequencies(counts, len(corpus))

    def _weight(self, counts: np.ndarray, total: int) -> np.ndarray:
        return 1 + np.log((1 + total) / (1 + counts))

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        cut = [sentence[: self.max_tokens] for sentence in sentences]
        words = list(set(chain.from_iterable(cut)))
        idf = dict(zip(words, self._weights_of(words).tolist(), strict=True)).__getitem__
        means = [sum(map(idf, sentence)) / len(sentence) if sentence else 1.0 for sentence in cut]
        pooled.div_(pooled.new_tensor(means)[:, None])
