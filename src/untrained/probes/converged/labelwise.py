"""A logistic regression for each label, for targets y [rows, labels] of 0 and 1:

    minimise  C * sum(cross-entropy of sigmoid(w x + b)) + |w|^2 / 2

These are scikit-learn's one-vs-rest models. They are fitted side by side, so that one pass over
the features serves all labels, by Newton's method with conjugate gradients (Lin et al., 2008).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.utils import gen_batches

from untrained.probes.blas import threads_for
from untrained.probes.converged.models import Examples
from untrained.probes.converged.products import Products
from untrained.probes.converged.scaling import VARIANCE, Matrix

_LABELS_AT_ONCE = 64
_MOST_STEPS, _MOST_DIRECTIONS, _MOST_HALVINGS = 200, 200, 20
_RESIDUAL = 0.2  # of the gradient, at which a Newton step is exact enough


@dataclass(frozen=True, eq=False)
class Labelwise:
    weights: np.ndarray  # [features + 1, labels]; the last row is the bias
    converged: bool = True

    @classmethod
    def blank(cls, targets: np.ndarray, width: int) -> "Labelwise":
        """It ignores the features, and gives each label Laplace's (count + 1) / (rows + 2)."""
        weights = np.zeros((width + 1, targets.shape[1]), np.float32)
        weights[-1] = logit((targets.sum(0) + 1) / (len(targets) + 2))
        return cls(weights)

    def refitted(self, train: Examples, c: float, tolerance: float) -> "Labelwise":
        """A new model, whose solver starts from this one. A constant label's stays blank."""
        weights, converged = self.blank(train.y, train.x.shape[1]).weights, True
        varying = np.flatnonzero(np.ptp(train.y, axis=0))
        objective = _Objective(train.products, VARIANCE / c / len(train.y))
        used = np.append(train.products.columns, -1)
        with threads_for(train.x.size):
            for batch in gen_batches(len(varying), _LABELS_AT_ONCE) if len(varying) else ():
                labels = varying[batch]
                own = self.weights[np.ix_(used, labels)]
                converged &= objective.minimise(own, train.y.take(labels, 1), tolerance)
                weights[np.ix_(used, labels)] = own
        return Labelwise(weights, converged)

    def predict(self, x: Matrix) -> np.ndarray:
        """[rows, labels]: 1 where a label is more likely than not."""
        return (_logits(x, self.weights) > 0).astype(np.int8)

    def losses(self, held: Examples) -> np.ndarray:
        """Each row's cross-entropy, in bits, summed over the labels."""
        return _cross_entropy(_logits(held.x, self.weights), held.y).sum(1) / np.log(2)


def _logits(x: Matrix, weights: np.ndarray) -> np.ndarray:
    return x @ weights[:-1] + weights[-1]


def _cross_entropy(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """In double precision, since the last steps change it by little."""
    against = logits.astype(np.float64) * (1 - 2 * y)
    return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second, dtype=np.float64)


class _Objective:
    """mean(cross-entropy) + penalty |w|^2 / 2, for each label. Arrays have a column for each."""

    def __init__(self, x: Products, penalty: float) -> None:
        self._x = x
        self._penalty = np.full((len(x.columns) + 1, 1), penalty, np.float32)
        self._penalty[-1] = 0
        self._squares = x.mean_squares.astype(np.float32)[:, None]

    def minimise(self, weights: np.ndarray, y: np.ndarray, tolerance: float) -> bool:
        """Changes `weights` until no entry of the gradient is above `tolerance`, and says if so."""
        active, logits = np.arange(y.shape[1]), self._x.logits(weights)
        for _ in range(_MOST_STEPS):
            p = expit(logits)
            gradient = self._back(p - y[:, active]) + self._penalty * weights[:, active]
            going = np.abs(gradient).max(0) > tolerance
            if not going.any():
                return True
            active = active[going]
            logits, p, gradient = (own.compress(going, 1) for own in (logits, p, gradient))
            step, moved = self._newton_step(p * (1 - p), gradient, tolerance)
            size = self._step_size(weights[:, active], logits, y[:, active], step, moved)
            weights[:, active] += size * step
            logits += size * moved
            # A label that no step improves has reached float32's precision.
            active, logits = active[size > 0], logits.compress(size > 0, 1)
        return False

    def _back(self, by_row: np.ndarray) -> np.ndarray:
        """From a derivative by each row's logit, to that of the rows' mean by the weights."""
        return self._x.gradient(by_row) / len(by_row)

    def _newton_step(
        self, curvature: np.ndarray, gradient: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Solves Hessian step = -gradient. Also gives what the step adds to the logits."""
        precondition = self._preconditioner(curvature)
        enough = np.maximum(_RESIDUAL * np.abs(gradient).max(0), tolerance / 2)
        step, moved, residual = np.zeros_like(gradient), np.zeros_like(curvature), -gradient
        direction = precondition(residual)
        length = _dot(residual, direction)
        for _ in range(_MOST_DIRECTIONS):
            along = self._x.logits(direction)
            product = self._back(curvature * along) + self._penalty * direction
            size = _ratio(length, _dot(direction, product))
            step += size * direction
            moved += size * along
            residual -= size * product
            if (np.abs(residual).max(0) <= enough).all():
                break
            scaled = precondition(residual)
            length, before = _dot(residual, scaled), length
            direction = scaled + _ratio(length, before) * direction
        return step, moved

    def _preconditioner(self, curvature: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Roughly the inverse Hessian: its diagonal, for features centred where it is curved."""
        total = curvature.mean(0) + 1e-12
        diagonal = self._squares * total + self._penalty[:-1]
        centre = self._back(curvature)[:-1] / total

        def precondition(residual: np.ndarray) -> np.ndarray:
            weights = (residual[:-1] - centre * residual[-1]) / diagonal
            bias = residual[-1] / total - _dot(centre, weights)
            return np.vstack([weights, bias], dtype=np.float32)

        return precondition

    def _step_size(
        self,
        weights: np.ndarray,
        logits: np.ndarray,
        y: np.ndarray,
        step: np.ndarray,
        moved: np.ndarray,
    ) -> np.ndarray:
        """The first of 1, 1/2, 1/4, ... that lowers the objective, or else 0."""

        def value(labels: np.ndarray, size: np.float64) -> np.ndarray:
            w, z = weights[:, labels] + size * step[:, labels], size * moved[:, labels]
            losses = _cross_entropy(logits[:, labels] + z, y[:, labels])
            return losses.mean(0) + _dot(w, self._penalty * w) / 2

        sizes, left = np.zeros(y.shape[1], np.float32), np.arange(y.shape[1])
        start = value(left, np.float64(0))
        for size in 0.5 ** np.arange(_MOST_HALVINGS):
            is_lower = value(left, size) < start[left]
            sizes[left[is_lower]] = size
            if not len(left := left[~is_lower]):
                break
        return sizes


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """0 for a label that has been solved exactly."""
    return np.divide(above, below, np.zeros_like(above), where=below > 0).astype(np.float32)
