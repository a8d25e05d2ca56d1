"""Bag of random embedding projections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from untrained.encoders.random.feedforward import FeedForward
from untrained.encoders.random.positions import sinusoids
from untrained.encoders.words import Reader, word_projector
from untrained.text import Sentence

_COLUMNS_AT_ONCE = 4096  # bounds the table of projected words


@dataclass(eq=False, kw_only=True)
class BOREP(FeedForward):
    """h = pool(W e_1, ..., W e_n), with W [dim, input width] random.

    `relu` applies max(0, h) after pooling. `positions` adds sinusoids to the word vectors.
    """

    name = _label = "borep"

    relu: bool = False
    positions: bool = False

    _cheap = ("pooling", "relu")

    @property
    def _columns(self) -> dict[str, int]:
        return {"input": self.vectors.dim}

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        for weight in self._weights["input"].split(_COLUMNS_AT_ONCE):
            yield self._reader(words, weight)

    def _reader(self, words: Tensor, weight: Tensor) -> Reader:
        project = word_projector(words, weight)

        def with_position(numbers: Tensor, step: int) -> Tensor:
            position = sinusoids(torch.full((1,), step + 1, device=words.device), words.shape[1])
            return project(numbers).add_(position @ weight.T)

        return self._bag_reader(with_position if self.positions else lambda n, _: project(n))

    @property
    def _finishes(self) -> bool:
        return self.relu

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        pooled.relu_()
