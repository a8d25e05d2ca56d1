"""Bag of embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from untrained.encoders.words import Reader, WordEncoder


@dataclass(eq=False, kw_only=True)
class BOE(WordEncoder):
    """h = pool(e_1, ..., e_n), as wide as the word vectors."""

    name = "boe"

    @property
    def dim(self) -> int:
        return self.vectors.dim

    @property
    def _width(self) -> int:
        return self.dim

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        yield self._bag_reader(lambda numbers, step: words.index_select(0, numbers))
