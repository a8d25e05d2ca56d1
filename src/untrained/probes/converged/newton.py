"""Truncated Newton steps for logistic regression on sparse features.

This is scikit-learn's `newton-cg` with the same objective and stopping rule. That solver takes one
matrix, and is several times slower where n-grams stand beside dense features.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import logsumexp, softmax

from untrained.probes.converged.products import Products

_MOST_STEPS = 200
_MOST_INNER_STEPS = 200
_RESIDUAL = 0.3  # as a share of the gradient, at which a step is exact enough
_LENGTHS = 0.5 ** np.arange(20)  # that are tried for a step
_SUFFICIENT = 1e-4  # Armijo's share of the fall that the gradient promises


@dataclass(frozen=True, eq=False)
class Objective:
    """f(W) = sum_i shares_i cross-entropy(softmax(x_i W), y_i) + penalty |W|^2 / 2

    W is [columns + 1, classes], and its last row, the bias, is not penalised. With one column it
    gives the logit of class 1, and that of class 0 is 0.
    """

    x: Products
    y: np.ndarray  # [rows]
    shares: np.ndarray  # [rows, 1], which add up to 1
    penalty: float

    def minimised(self, weights: np.ndarray, tolerance: float) -> tuple[np.ndarray, bool]:
        """The weights, and whether no entry of their gradient is above `tolerance`."""
        free = slice(-weights.shape[1], None)
        for _ in range(_MOST_STEPS):
            logits = self.x.logits(weights)
            probabilities = softmax(_of_all_classes(logits), axis=1)
            errors = probabilities.copy()
            errors[np.arange(len(errors)), self.y] -= 1
            gradient = self._through(errors[:, free], weights)
            if np.abs(gradient).max() <= tolerance:
                return weights, True
            step = self._step(probabilities[:, free], gradient)
            if not (length := self._length(weights, logits, step, float(np.vdot(gradient, step)))):
                return weights, True  # as near as float32 comes
            weights = weights + length * step
        return weights, False

    def _through(self, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """X^T (shares errors) + penalty W"""
        result = self.x.gradient(self.shares * errors)
        result[:-1] += self.penalty * weights[:-1]
        return result

    def _step(self, probabilities: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Roughly solves Hessian step = -gradient, by conjugate gradients."""

        def curvature(flat: np.ndarray) -> np.ndarray:
            direction = flat.reshape(gradient.shape)
            change = probabilities * self.x.logits(direction)
            change -= probabilities * change.sum(1, keepdims=True)
            return self._through(change, direction).ravel()

        hessian = LinearOperator((gradient.size, gradient.size), curvature, dtype=np.float32)
        step, _ = cg(hessian, -gradient.ravel(), rtol=_RESIDUAL, maxiter=_MOST_INNER_STEPS)
        return step.reshape(gradient.shape)

    def _length(
        self, weights: np.ndarray, logits: np.ndarray, step: np.ndarray, slope: float
    ) -> float:
        """The longest that lowers f enough, or 0."""
        change, before = self.x.logits(step), self._cross_entropy(logits)
        along, square = (float(np.vdot(one[:-1], step[:-1])) for one in (weights, step))
        for length in _LENGTHS.tolist():
            rise = self._cross_entropy(logits + np.float64(length) * change) - before
            rise += self.penalty * length * (along + length * square / 2)
            if rise < _SUFFICIENT * length * min(slope, 0):
                return length
        return 0.0

    def _cross_entropy(self, logits: np.ndarray) -> float:
        logits = _of_all_classes(logits).astype(np.float64)
        losses = logsumexp(logits, axis=1) - logits[np.arange(len(logits)), self.y]
        return float(losses @ self.shares[:, 0])


def _of_all_classes(logits: np.ndarray) -> np.ndarray:
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
