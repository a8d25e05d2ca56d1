"""Smooth inverse frequency (Arora, Liang and Ma, 2017)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.lexical.weighted import Frequencies, WeightedAverage
from untrained.errors import InputError
from untrained.settings import Natural, Positive
from untrained.text import Sentence

_SENTENCES_AT_ONCE = 16384


@dataclass(eq=False, kw_only=True)
class SIF(WeightedAverage):
    """v = mean_t(smoothing / (smoothing + p(w_t)) e_t);  h = v - U^T U v

    p(w) is w's share of the tokens given to `fit`. U [components, width] holds the first right
    singular vectors of those sentences' v, which are not centred.
    """

    name = "sif"

    smoothing: Positive = 0.001
    components: Natural = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.components >= self.dim:
            raise InputError(
                f"components={self.components} would remove everything: "
                f"it must be below the word vectors' width, {self.dim}."
            )

    def _count(self, corpus: Sequence[Sentence]) -> Frequencies:
        counts = Counter(word for sentence in corpus for word in sentence)
        return Frequencies(counts, counts.total())

    def _weight(self, counts: np.ndarray, total: int) -> np.ndarray:
        return self.smoothing / (self.smoothing + counts / total)

    @cached_property
    def _common(self) -> Tensor:
        """U, which fitting fills."""
        return self._in_memory(self.components, self.dim)

    def state(self) -> dict[str, Any]:
        return {**super().state(), "common": self._common}

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        super().prepare(training, everything)
        gram = torch.zeros(self.dim, self.dim, dtype=torch.float64)
        for start in range(0, len(training), _SENTENCES_AT_ONCE):
            some = training[start : start + _SENTENCES_AT_ONCE]
            averages = self._pool(some, ["mean"], self._in_memory)["mean"].double()
            gram += (averages.T @ averages).cpu()
        values, directions = torch.linalg.eigh(gram)  # in ascending order
        # A corpus of few sentences has few directions; the others would be arbitrary.
        directions *= values > 1e-10 * values[-1]
        self._common.copy_(directions.T[self.dim - self.components :])

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        common = self._common.to(pooled.device)
        pooled.addmm_(pooled @ common.T, common, alpha=-1)
