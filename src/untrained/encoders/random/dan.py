"""A deep averaging network with random weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import torch
from torch import Tensor

from untrained.encoders.pooling import Pooling
from untrained.encoders.words import Reader, WordEncoder, word_projector
from untrained.initialisers import Init, generator_for, random_matrix
from untrained.settings import Count, Natural, Positive
from untrained.text import Sentence

_ACTIVATIONS = {"tanh": torch.tanh_, "relu": torch.relu_}
_SENTENCES_AT_ONCE = 1024


@dataclass(eq=False, kw_only=True)
class DAN(WordEncoder):
    """h_0 = mean(e_1, ..., e_n);  h_l = activation(W_l h_(l-1)), up to l = layers.

    W_1 is [dim, input width] and the others are [dim, dim].
    """

    name = "dan"

    dim: Count = 4096
    init: Init = "heuristic"
    pooling: Pooling = field(default="mean", init=False)
    seed: Natural = 10
    layers: Count = 2
    activation: Literal["tanh", "relu"] = "tanh"
    normal_std: Positive = 1.0

    @property
    def _width(self) -> int:
        return self.dim

    @cached_property
    def _weights(self) -> list[Tensor]:
        def draw(layer: int) -> Tensor:
            shape = self.dim, self.dim if layer else self.vectors.dim
            generator = generator_for(self.seed, f"dan/{layer}")
            return random_matrix(self.init, *shape, generator, normal_std=self.normal_std)

        return [draw(layer).to(self._device) for layer in range(self.layers)]

    def state(self) -> dict[str, Any]:
        return {str(layer): weight for layer, weight in enumerate(self._weights)}

    @property
    def _weight_bytes(self) -> int:
        return 4 * self.dim * (self.vectors.dim + (self.layers - 1) * self.dim)

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        project = word_projector(words, self._weights[0])  # W_1 commutes with the mean
        yield self._bag_reader(lambda numbers, step: project(numbers))

    @property
    def _finishes(self) -> bool:
        return True

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        activate = _ACTIVATIONS[self.activation]
        for hidden in activate(pooled).split(_SENTENCES_AT_ONCE):
            for weight in self._weights[1:]:
                hidden.copy_(activate(hidden @ weight.T))
