"""The two encoders that docs/encoders.md showed in version 0.1.0, and two more of a user's."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from untrained.encoders.words import Reader, WordEncoder
from untrained.settings import Positive


@dataclass(eq=False, kw_only=True)
class Squares(WordEncoder):
    """h = pool(scale e_1², ..., scale e_n²)"""

    name = "squares"

    scale: Positive = 1.0

    @property
    def _width(self) -> int:
        return self.vectors.dim

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        yield self._bag_reader(lambda numbers, step: self.scale * words[numbers] ** 2)


class Letters:
    version = 1

    def __init__(self, alphabet="aeiou"):
        self.alphabet = alphabet

    def encode(self, texts):
        return [[text.count(letter) for letter in self.alphabet] for text in texts]


class Lengths:
    """Takes the sweep's `seed` and `dim`, and has no version of its own."""

    def __init__(self, seed, dim):
        self.dim = dim

    def encode(self, texts):
        return [[len(text) % (2 + column) for column in range(self.dim)] for text in texts]


class Failing(Letters):
    def fit(self, texts):
        raise RuntimeError("on purpose")
