"""The linear models, fitted by scikit-learn to the rows x of a scaled matrix.

    Logistic:  C * sum(cross-entropy of softmax(W x + b))  +  |W|^2 / 2
    Ridge:     C * sum((w x + b - y)^2 / 2)                +  |w|^2 / 2

C is stated for features whose variances add up to 1, so it means the same for every encoder.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn import linear_model

from untrained.probes.converged.scaling import VARIANCE, Matrix

MOST_ITERATIONS = 2000


class Examples(NamedTuple):
    x: Matrix
    y: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.x[rows], self.y[rows])


@dataclass(frozen=True, eq=False)
class Logistic:
    weights: np.ndarray  # [classes, features]
    bias: np.ndarray  # [classes]
    counts: np.ndarray  # [classes]: the training rows of each, which may be none
    converged: bool = True

    @classmethod
    def blank(cls, classes: int, width: int) -> "Logistic":
        return cls(np.zeros((classes, width), np.float32), np.zeros(classes), np.zeros(classes))

    def refitted(self, train: Examples, c: float, tolerance: float) -> "Logistic":
        """A new model, whose solver starts from this one."""
        counts = np.bincount(train.y, minlength=len(self.bias))
        seen = np.flatnonzero(counts)
        weights, bias = np.zeros_like(self.weights), np.zeros_like(self.bias)
        if len(seen) == 1:
            return Logistic(weights, bias, counts)
        # L-BFGS spends longer on its history of wide, sparse weights than on the rows.
        solver = "newton-cg" if sparse.issparse(train.x) else "lbfgs"
        model = linear_model.LogisticRegression(
            C=c / VARIANCE, solver=solver, tol=tolerance, max_iter=MOST_ITERATIONS, warm_start=True
        )
        free = seen[1:] if len(seen) == 2 else seen  # of two classes, the first has logit 0
        model.coef_, model.intercept_ = self.weights[free], self.bias[free]
        with warnings.catch_warnings():
            # A line search that fails has reached float32's precision; running out of iterations is
            # reported by `converged`; and as many classes as rows are as intended.
            warnings.simplefilter("ignore")
            model.fit(*train)
        weights[free], bias[free] = model.coef_, model.intercept_
        return Logistic(weights, bias, counts, model.n_iter_.max() < MOST_ITERATIONS)

    def log_probabilities(self, x: Matrix) -> np.ndarray:
        """[rows, classes]. A class with no training row gets Laplace's 1 / (rows + classes)."""
        seen, unseen_share = self.counts > 0, 1 / (self.counts.sum() + len(self.counts))
        among_seen = log_softmax(self._logits(x), axis=1) + np.log1p(-unseen_share * sum(~seen))
        return np.where(seen, among_seen, np.log(unseen_share))

    def predict(self, x: Matrix) -> np.ndarray:
        return self._logits(x).argmax(1)

    def losses(self, held: Examples) -> np.ndarray:
        """Each row's cross-entropy, in bits."""
        return -self.log_probabilities(held.x)[np.arange(len(held.y)), held.y] / np.log(2)

    def _logits(self, x: Matrix) -> np.ndarray:
        return np.where(self.counts > 0, x @ self.weights.T + self.bias, -np.inf)


@dataclass(frozen=True, eq=False)
class Ridge:
    weights: np.ndarray  # [features], for scores in standard units
    bias: float
    scores: np.ndarray  # of the training rows
    converged: bool = True

    @classmethod
    def blank(cls, width: int) -> "Ridge":
        return cls(np.zeros(width, np.float32), 0.0, np.zeros(1))

    def refitted(self, train: Examples, c: float, tolerance: float) -> "Ridge":
        standard = (train.y - train.y.mean()) / (train.y.std() or 1)
        model = linear_model.Ridge(
            VARIANCE / c, solver="lsqr", tol=tolerance, max_iter=MOST_ITERATIONS
        )
        model.fit(train.x, standard)
        return Ridge(model.coef_, model.intercept_, train.y, model.n_iter_.max() < MOST_ITERATIONS)

    def predict(self, x: Matrix) -> np.ndarray:
        """Scores, within the range of the training rows."""
        standard = (x @ self.weights).astype(np.float64) + self.bias
        scores = self.scores.mean() + self.scores.std() * standard
        return scores.clip(self.scores.min(), self.scores.max())

    def losses(self, held: Examples) -> np.ndarray:
        """Each row's squared error, as a share of the training rows' variance."""
        return (self.predict(held.x) - held.y) ** 2 / (self.scores.var() or 1)
