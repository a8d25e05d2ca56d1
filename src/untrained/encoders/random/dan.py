"""A deep averaging network with random weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor

from untrained.encoders.pooling import Pooling
from untrained.encoders.random.feedforward import FeedForward
from untrained.encoders.words import Reader, word_projector
from untrained.settings import Count
from untrained.text import Sentence

_ACTIVATIONS = {"tanh": torch.tanh_, "relu": torch.relu_}
_SENTENCES_AT_ONCE = 1024


@dataclass(eq=False, kw_only=True)
class DAN(FeedForward):
    """h_0 = mean(e_1, ..., e_n);  h_l = activation(W_l h_(l-1)), up to l = layers.

    W_1 is [dim, input width] and the others are [dim, dim].
    """

    name = "dan"
    _label = "dan/{}"

    pooling: Pooling = field(default="mean", init=False)
    layers: Count = 2
    activation: Literal["tanh", "relu"] = "tanh"

    @property
    def _columns(self) -> dict[int, int]:
        return {layer: self.dim if layer else self.vectors.dim for layer in range(self.layers)}

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        project = word_projector(words, self._weights[0])  # W_1 commutes with the mean
        yield self._bag_reader(lambda numbers, step: project(numbers))

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        activate = _ACTIVATIONS[self.activation]
        for hidden in activate(pooled).split(_SENTENCES_AT_ONCE):
            for layer in range(1, self.layers):
                hidden.copy_(activate(hidden.to(self._device) @ self._weights[layer].T))
