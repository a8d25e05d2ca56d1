"""Encoders whose weights are a few random matrices, each with `dim` rows."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from torch import Tensor

from untrained import defaults
from untrained.encoders.pooling import Pooling
from untrained.encoders.words import WordEncoder
from untrained.initialisers import Init, generator_for, random_matrix
from untrained.settings import Count, Natural, Positive


@dataclass(eq=False, kw_only=True)
class FeedForward(WordEncoder):
    dim: Count = defaults.DIM
    init: Init = "heuristic"
    pooling: Pooling = "max"
    seed: Natural = defaults.SEED
    normal_std: Positive = 1.0  # for init="normal"

    _label: ClassVar[str]  # of a matrix's generator, with {} for the matrix's name
    _rebuilt = ("_weights",)

    @property
    @abstractmethod
    def _columns(self) -> dict[Any, int]:
        """The number of columns of each matrix, by its name."""

    @property
    def _width(self) -> int:
        return self.dim

    @property
    def _weight_bytes(self) -> int:
        return 4 * self.dim * sum(self._columns.values())

    @cached_property
    def _weights(self) -> dict[Any, Tensor]:
        return {name: self._draw(name, columns) for name, columns in self._columns.items()}

    def _draw(self, name: Any, columns: int) -> Tensor:
        generator = generator_for(self.seed, self._label.format(name))
        matrix = random_matrix(self.init, self.dim, columns, generator, normal_std=self.normal_std)
        return matrix.to(self._device)

    def state(self) -> dict[str, Any]:
        return super().state() | {str(name): self._weights[name] for name in self._columns}
