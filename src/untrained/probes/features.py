"""A task's feature matrix, described rather than built."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Part(IntEnum):
    """One stretch of a row's features, from its sentence vectors u and v."""

    U = 0
    V = 1
    DIFFERENCE = 2  # |u - v|
    PRODUCT = 3  # u * v


SINGLE = (Part.U,)
PAIR = (Part.DIFFERENCE, Part.PRODUCT)
INFERENCE = (Part.U, Part.V, Part.PRODUCT, Part.DIFFERENCE)

DISTANCES = {"euclidean": 2, "manhattan": 1}  # their powers; the similarity is minus the distance
SIMILARITIES = ("cosine", "dot", *DISTANCES)  # that a model may ask for
HAMMING = "hamming"  # for features that are +1 or -1, whose dot product ranks as that does


@dataclass(frozen=True, eq=False)
class Features:
    """Row i is `parts` of u = vectors[first[i]] and v = vectors[second[i]], side by side.

    Rows are built a batch at a time, so a pair task needs memory for its sentences only. A joined
    or fused encoder has `blocks`, one for each of its parts, and `vectors` is only the first's.
    Of the classifiers, only the converged one takes blocks.
    """

    vectors: "Tensor | csr_matrix"  # [sentences, width], float32
    first: np.ndarray  # [rows]
    second: np.ndarray  # [rows]; the same as `first` for single sentences
    parts: tuple[Part, ...] = SINGLE
    similarity: str = "cosine"  # for kinds that compare vectors
    blocks: tuple["Features", ...] = ()  # with the same `first` and `second`
    fused: bool = False  # whether the blocks rank apart

    @property
    def sparse(self) -> bool:
        return not isinstance(self.vectors, Tensor)

    @property
    def width(self) -> int:
        return len(self.parts) * self.vectors.shape[1]

    def combine(self, first: Tensor, second: Tensor) -> Tensor:
        """Features [..., width] for sentence numbers [...] that are on the vectors' device."""
        u = self.vectors[first]
        if self.parts == SINGLE:
            return u
        v = self.vectors[second]
        built = {Part.U: u, Part.V: v, Part.DIFFERENCE: (u - v).abs(), Part.PRODUCT: u * v}
        return torch.cat([built[part] for part in self.parts], dim=-1)

    def take(self, rows: np.ndarray) -> Tensor:
        return self.combine(*self.sentences_of(rows))

    def sentences_of(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        device = self.vectors.device
        return (
            torch.as_tensor(self.first[rows], device=device),
            torch.as_tensor(self.second[rows], device=device),
        )

    def standardiser(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """The mean and 1/deviation [width] over `rows`. A constant feature is only centred."""
        origin = self.take(rows[:1])[0]  # sums about a real row lose no digits to the mean
        total = torch.zeros_like(origin, dtype=torch.float64)
        squares = torch.zeros_like(total)
        for start in range(0, len(rows), 256):
            offsets = (self.take(rows[start : start + 256]) - origin).double()
            total += offsets.sum(0)
            squares += offsets.square_().sum(0)
        shift = total / len(rows)
        mean, deviation = origin + shift, (squares / len(rows) - shift**2).clamp(min=0).sqrt()
        constant = deviation <= 1e-6 * mean.abs() + 1e-30
        return mean.float(), torch.where(constant, 1.0, 1 / deviation).float()
