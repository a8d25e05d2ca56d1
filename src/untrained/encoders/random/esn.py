"""A bidirectional echo state network."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from untrained.encoders.random.recurrent import RecurrentEncoder, Weights
from untrained.errors import InputError
from untrained.initialisers import generator_for, uniform
from untrained.settings import Fraction, Positive
from untrained.text import Sentence

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda drive: drive,
    "relu": torch.relu_,
    "tanh": torch.tanh_,
}
_DENSE_EIGENVALUES_UP_TO = 256


@dataclass(eq=False, kw_only=True)
class ESN(RecurrentEncoder):
    """h_t = (1 - leak_rate) h_(t-1) + leak_rate activation(U e_t + W h_(t-1)), then pooled.

    U [units, input width] is uniform on ±input_scale. W [units, units] is uniform, has
    ceil(sparsity * units) zeros in each column, and is scaled to `spectral_radius`.
    `radius_before_sparsity` scales it before the zeros are set, as the paper's code does, which
    leaves about sqrt(1 - sparsity) of that radius. With `concat_input`, each direction's half of
    `dim` holds the state and then the word vector.
    """

    name = "esn"

    spectral_radius: Positive = 0.7
    sparsity: Fraction = 0.5
    input_scale: Positive = 0.1
    activation: Literal["none", "relu", "tanh"] = "none"
    leak_rate: Annotated[float, Field(gt=0, le=1)] = 1.0
    concat_input: bool = False
    radius_before_sparsity: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._units < 1:
            raise InputError(
                f"With concat_input, dim={self.dim} leaves no units: "
                f"it must be above twice the word vectors' width, {self.vectors.dim}."
            )

    @property
    def _units(self) -> int:
        return self.dim // 2 - (self.vectors.dim if self.concat_input else 0)

    @property
    def _is_homogeneous(self) -> bool:
        """Then features are proportional to the input scale, and one pass serves every scale."""
        return self.activation != "tanh" and not self.concat_input

    def _draw(self, direction: str) -> Weights:
        name, units = f"esn/{direction}", self._units
        scale = 1.0 if self._is_homogeneous else self.input_scale
        generator = generator_for(self.seed, f"{name}/input")
        inputs = uniform((units, self.vectors.dim), scale, generator)
        measured_sparsity = 0.0 if self.radius_before_sparsity else self.sparsity
        radius = _reservoir_radius(self.seed, name, units, measured_sparsity)
        recurrent = _reservoir(self.seed, name, units, self.sparsity).contiguous()
        return Weights(inputs, recurrent.mul_(self.spectral_radius / (radius or 1)), None)

    def _advance(self, drive: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        state = _ACTIVATIONS[self.activation](drive)
        if self.leak_rate == 1:
            return state, None
        state = state * self.leak_rate if memory is None else memory.lerp_(state, self.leak_rate)
        return state, state

    def _output(self, states: Tensor, words: Tensor, numbers: Tensor) -> Tensor:
        return torch.cat([states, words[numbers]], dim=1) if self.concat_input else states

    @property
    def shared_identity(self) -> dict[str, Any]:
        shared = super().shared_identity
        return {**shared, "input_scale": 1.0} if self._is_homogeneous else shared

    @property
    def _weight_bytes(self) -> int:
        return 8 * self._units * (self._units + self.vectors.dim)

    @property
    def _finishes(self) -> bool:
        return self._is_homogeneous

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        pooled.mul_(self.input_scale)


def _reservoir(seed: int, name: str, units: int, sparsity: float) -> Tensor:
    matrix = uniform((units, units), 0.5, generator_for(seed, f"{name}/recurrent"))
    generator = generator_for(seed, f"{name}/zeros")
    if zeros := math.ceil(round(sparsity * units, 9)):  # 0.07 * 100 is 7.000000000000001
        for column in matrix:  # the transpose is returned, so that columns are contiguous here
            column[torch.randperm(units, generator=generator)[:zeros]] = 0
    return matrix.T


@lru_cache(maxsize=64)
def _reservoir_radius(seed: int, name: str, units: int, sparsity: float) -> float:
    from scipy.sparse.linalg import eigs  # slow to import, and planning needs none

    matrix = _reservoir(seed, name, units, sparsity).numpy()
    if units <= _DENSE_EIGENVALUES_UP_TO:
        return float(np.abs(np.linalg.eigvals(matrix.astype(np.float64))).max())
    if not matrix.any():
        return 0.0
    # The eigenvalues crowd a circle. Asked for only one, ARPACK settles on a smaller one.
    start = np.ones(units, np.float32)
    largest = eigs(matrix, k=6, ncv=80, tol=1e-4, v0=start, return_eigenvectors=False)
    return float(np.abs(largest).max())
