"""Word vectors that carry no meaning: the paper's Table 8."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from untrained import defaults
from untrained.errors import InputError
from untrained.initialisers import Init, generator_for, random_matrix
from untrained.settings import Count, Natural, Positive, Settings
from untrained.vectors.base import WordVectors

# These scale with the number of rows, so they are drawn on a task's whole vocabulary.
_NEED_VOCABULARY = ("xavier", "orthogonal")


@dataclass(eq=False)
class RandomVectors(Settings, WordVectors):
    """A random vector for every word, which depends on the word and the seed alone.

    `heuristic="normal"` draws the heuristic from N(0, 1), as the paper's code does.
    """

    dim: Count = 300
    init: Init = "heuristic"
    seed: Natural = defaults.SEED
    normal_std: Positive = 1.0
    heuristic: Literal["uniform", "normal"] = "uniform"

    @property
    def identity(self) -> dict[str, Any]:
        # The seed is left out because it is the cell's own.
        extras: dict[str, dict[str, Any]] = {
            "normal": {"normal_std": self.normal_std},
            "heuristic": {"heuristic": self.heuristic},
        }
        return {"dim": self.dim, "init": self.init, **extras.get(self.init, {})}

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        if self.init in _NEED_VOCABULARY:
            raise InputError(
                f"Random {self.init} word vectors are drawn on a whole vocabulary: "
                "call the encoder's fit(corpus) first."
            )
        matrix = np.empty((len(words), self.dim), np.float32)
        for row, word in enumerate(words):
            matrix[row] = self._draw(1, f"word/{word}")[0]
        return matrix, np.ones(len(words), bool)

    def for_vocabulary(self, words: Sequence[str]) -> WordVectors:
        if self.init not in _NEED_VOCABULARY:
            return self
        return _Vocabulary(self, sorted(words), self._draw(len(words), "vocabulary"))

    def _draw(self, rows: int, name: str) -> np.ndarray:
        init, std = self.init, self.normal_std
        if (init, self.heuristic) == ("heuristic", "normal"):
            init, std = "normal", 1.0
        generator = generator_for(self.seed, name)
        return random_matrix(init, rows, self.dim, generator, normal_std=std).numpy()


class _Vocabulary(WordVectors):
    def __init__(self, source: RandomVectors, words: list[str], matrix: np.ndarray) -> None:
        self.dim = source.dim
        self._source = source
        self._rows = {word: row for row, word in enumerate(words)}
        self._matrix = np.vstack([matrix, np.zeros((1, self.dim), np.float32)])

    @property
    def identity(self) -> dict[str, Any]:
        return self._source.identity

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array([self._rows.get(word, -1) for word in words], dtype=np.int64)
        return self._matrix[rows], rows >= 0
