"""Averages of word vectors, weighted by how often each word occurs in a corpus."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from untrained.encoders.pooling import Pooling
from untrained.encoders.random.boe import BOE
from untrained.errors import InputError, NotFitted
from untrained.text import Sentence


class Frequencies(NamedTuple):
    counts: dict[str, int]
    total: int  # of whatever was counted: sentences or tokens


@dataclass(eq=False, kw_only=True)
class WeightedAverage(BOE):
    """h = mean(weight(w_1) e_1, ..., weight(w_n) e_n), as wide as the word vectors."""

    pooling: Pooling = field(default="mean", init=False)
    _frequencies: Frequencies | None = field(default=None, init=False, repr=False)

    @abstractmethod
    def _count(self, corpus: Sequence[Sentence]) -> Frequencies: ...

    @abstractmethod
    def _weight(self, counts: np.ndarray, total: int) -> np.ndarray: ...

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        super().prepare(training, everything)
        if not any(training):
            raise InputError(f"{self.name} cannot be fitted on a corpus without words.")
        self._frequencies = self._count(self._split(training))

    @property
    def _fitted(self) -> Frequencies:
        if self._frequencies is None:
            raise NotFitted(
                f"{self.name} weights words by their frequency, but is not fitted. "
                "Call its fit(corpus) first, or give `untrained encode` --fit FILE."
            )
        return self._frequencies

    def state(self) -> dict[str, Any]:
        return {"frequencies": self._fitted._asdict(), **super().state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._frequencies = Frequencies(**state["frequencies"])
        super().restore(state)

    def _weights_of(self, words: Sequence[str]) -> np.ndarray:
        counts, total = self._fitted
        return self._weight(np.array([counts.get(word, 0) for word in words], np.float64), total)

    def _look_up(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        matrix, known = super()._look_up(words)
        matrix *= self._weights_of(words)[:, None]
        return matrix, known
