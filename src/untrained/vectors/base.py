"""What every kind of word vectors offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np


class WordVectors(ABC):
    """Maps words to float32 vectors of width `dim`."""

    dim: int
    source: Any = None  # for a model's table, the settings that open it again

    @abstractmethod
    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A new [words, dim] matrix, with zeros for unknown words, and which words are known."""

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that decides the vectors, as JSON values: content and settings, never a path."""

    @property
    def nbytes(self) -> int:
        """The size of the table of vectors, if there is one."""
        return 0

    def for_vocabulary(self, words: Sequence[str]) -> "WordVectors":
        """The vectors to use for a task with these distinct words. Most are the same for all."""
        return self

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.lookup([word])[1][0])

    def __getitem__(self, word: str) -> np.ndarray:
        matrix, known = self.lookup([word])
        if not known[0]:
            raise KeyError(word)
        return matrix[0]

    def __deepcopy__(self, memo: dict[int, Any]) -> "WordVectors":
        return self  # they never change, and an encoder is copied for each task or fold


def content_of(identity: dict[str, Any]) -> dict[str, Any]:
    """Without a model's name and the way accents are looked up, which make no other vectors."""
    return {name: value for name, value in identity.items() if name not in ("model", "composed")}
