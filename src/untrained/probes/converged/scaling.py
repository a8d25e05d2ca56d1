"""Centres and scales a block of features by its training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.sparsefuncs import mean_variance_axis

Matrix = Any  # [rows, features], float32: a NumPy array or a CSR matrix

# The variances of scaled features add up to this. The models allow for it, so no optimum moves.
# At 1 the solvers would take more steps, and weak penalties would vanish in float32.
VARIANCE = 64

_ROWS_AT_ONCE = 1024
_OTHER_UNIT = 1000
_ROUNDING = 1e-6  # a feature that varies by less than this share of its mean is constant


@dataclass(frozen=True, eq=False)
class Scaling:
    """x -> (x - mean) * factor, after which the training rows' variances add up to VARIANCE.

    Sparse training rows are not centred, which would fill them. A linear model's intercept is not
    penalised, and takes up the difference.
    """

    mean: np.ndarray  # [features]
    factor: np.ndarray  # [features]: one number for all unless `per_feature`; 0 for a constant one
    centres: bool

    @classmethod
    def of(cls, train: Matrix, per_feature: bool = False) -> "Scaling":
        mean, variance = _moments(train)
        varies = variance > (_ROUNDING * mean) ** 2
        varying = variance[varies]
        totals = varying * len(varying) if per_feature else np.full_like(varying, varying.sum())
        factor = np.zeros(len(mean), np.float32)
        factor[varies] = np.sqrt(VARIANCE / totals)
        return cls(mean.astype(np.float32), factor, centres=not sparse.issparse(train))

    def apply(self, matrix: Matrix) -> Matrix:
        """Changes `matrix` in place, since it may take gigabytes, and returns it."""
        if self.centres:
            matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
            matrix -= self.mean
        if sparse.issparse(matrix):
            matrix.data *= self.factor[matrix.indices]
            matrix.eliminate_zeros()
        else:
            matrix *= self.factor
        return matrix


def in_one_unit(vectors: Matrix, training: np.ndarray) -> Matrix:
    """Shrinks a feature that varies over a thousand times as much as most, such as a raw count.

    Beside it the others would vanish, and no penalty would bring them back. Such features get
    half of the variance, since they may also be all that matters.
    """
    if sparse.issparse(vectors):
        return vectors
    mean, variance = _moments(vectors[training[:: 1 + len(training) // _ROWS_AT_ONCE]])
    spread = np.sqrt(variance)
    varying = spread[spread > _ROUNDING * np.abs(mean)]
    if not len(varying):
        return vectors
    is_other = spread > _OTHER_UNIT * np.quantile(varying, 0.5, method="lower")
    if not is_other.any():
        return vectors
    factor = np.ones(len(spread), np.float32)
    factor[is_other] = np.sqrt(variance[~is_other].sum() / is_other.sum()) / spread[is_other]
    return vectors * factor


def _moments(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance, in double precision."""
    if sparse.issparse(matrix):
        return mean_variance_axis(matrix.astype(np.float64), axis=0)
    mean, rows = matrix.mean(0, dtype=np.float64), len(matrix)
    squares = np.zeros_like(mean)
    for batch in gen_batches(rows, _ROWS_AT_ONCE):
        squares += np.square(matrix[batch] - mean).sum(0)
    return mean, squares / rows
