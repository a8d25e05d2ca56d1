"""Multinomial logistic regression, fitted to the rows x of a scaled matrix:

    minimise  C * sum(cross-entropy of softmax(W x + b)) + |W|^2 / 2

C is stated for features whose variances add up to 1, so it means the same for every encoder.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from untrained.probes.blas import threads_for
from untrained.probes.converged.newton import Objective
from untrained.probes.converged.products import Products
from untrained.probes.converged.scaling import VARIANCE, Matrix

MOST_ITERATIONS = 2000
_BINS = 5


@dataclass(frozen=True, eq=False)
class Examples:
    x: Matrix
    y: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.x[rows], self.y[rows])

    @cached_property
    def products(self) -> Products:
        """Kept, since the rows are fitted many times."""
        return Products(self.x)


@dataclass(frozen=True, eq=False)
class Logistic:
    weights: np.ndarray  # [classes, features]
    bias: np.ndarray  # [classes]
    counts: np.ndarray  # [classes]: the training rows of each, which may be none
    converged: bool = True

    @classmethod
    def blank(cls, classes: int, width: int) -> "Logistic":
        return cls(np.zeros((classes, width), np.float32), np.zeros(classes), np.zeros(classes))

    def refitted(
        self, train: Examples, c: float, tolerance: float, shares: np.ndarray | None = None
    ) -> "Logistic":
        """A new model, whose solver starts from this one. `shares` weighs the rows."""
        counts = np.bincount(train.y, shares, minlength=len(self.bias))
        seen = np.flatnonzero(counts)
        weights, bias = np.zeros_like(self.weights), np.zeros_like(self.bias)
        if len(seen) == 1:
            return Logistic(weights, bias, counts)
        free = seen[1:] if len(seen) == 2 else seen  # of two classes, the first has logit 0
        solve = _by_newton if sparse.issparse(train.x) else _by_lbfgs
        start = self.weights[free], self.bias[free]
        with threads_for(train.x.size):
            weights[free], bias[free], converged = solve(train, shares, c, tolerance, *start)
        return Logistic(weights, bias, counts, converged)

    def probabilities(self, x: Matrix) -> np.ndarray:
        """[rows, classes]. A class with no training row gets none."""
        return softmax(self._logits(x), axis=1)

    def predict(self, x: Matrix) -> np.ndarray:
        return self._logits(x).argmax(1)

    def losses(self, held: Examples) -> np.ndarray:
        """Each row's cross-entropy, in bits.

        So that it is finite, a class with no training row gets Laplace's 1 / (rows + classes).
        """
        seen, unseen_share = self.counts > 0, 1 / (self.counts.sum() + len(self.counts))
        among_seen = log_softmax(self._logits(held.x), axis=1)[np.arange(len(held.y)), held.y]
        among_all = among_seen + np.log1p(-unseen_share * np.count_nonzero(~seen))
        return -np.where(seen[held.y], among_all, np.log(unseen_share)) / np.log(2)

    def _logits(self, x: Matrix) -> np.ndarray:
        return np.where(self.counts > 0, x @ self.weights.T + self.bias, -np.inf)


def _by_lbfgs(
    train: Examples,
    shares: np.ndarray | None,
    c: float,
    tolerance: float,
    weights: np.ndarray,
    bias: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, bool]:
    model = LogisticRegression(
        C=c / VARIANCE, tol=tolerance, max_iter=MOST_ITERATIONS, warm_start=True
    )
    model.coef_, model.intercept_ = weights, bias
    with warnings.catch_warnings():
        # A line search that fails has reached float32's precision; running out of iterations
        # is reported by `converged`; and as many classes as rows are as intended.
        warnings.simplefilter("ignore")
        model.fit(train.x, train.y, shares)
    return model.coef_, model.intercept_, model.n_iter_.max() < MOST_ITERATIONS


def _by_newton(
    train: Examples,
    shares: np.ndarray | None,
    c: float,
    tolerance: float,
    weights: np.ndarray,
    bias: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Here the weights cost more than the rows, and L-BFGS works through its last ten at each step.

    The weights of empty columns stay 0.
    """
    x, shares = train.products, np.ones(len(train.y)) if shares is None else shares
    labels, total = np.unique(train.y, return_inverse=True)[1], float(shares.sum())
    objective = Objective(
        x, labels, (shares / total).astype(np.float32)[:, None], VARIANCE / (c * total)
    )
    start = np.ascontiguousarray(np.vstack([weights.T[x.columns], bias]), np.float32)
    found, converged = objective.minimised(start, tolerance)
    weights = np.zeros_like(weights)
    weights[:, x.columns] = found[:-1].T
    return weights, found[-1], converged


@dataclass(frozen=True, eq=False)
class Binned:
    """Predicts a score as the mean of a distribution over five values, as SentEval does.

    A training row is shared between the two values around its score. On the dev sets of SICK-R and
    STS Benchmark this gave about two points of correlation more than ridge regression.
    """

    logistic: Logistic
    values: np.ndarray  # [bins]: the scores' extremes and quartiles, so that outliers do no harm
    variance: float  # of the training scores

    @classmethod
    def blank(cls, scores: np.ndarray, width: int) -> "Binned":
        values = np.unique(np.quantile(scores, np.linspace(0, 1, _BINS)))
        return cls(Logistic.blank(len(values), width), values, float(scores.var()))

    @property
    def converged(self) -> bool:
        return self.logistic.converged

    def refitted(self, train: Examples, c: float, tolerance: float) -> "Binned":
        bins = np.arange(len(self.values))
        shares = 1 - np.abs(np.interp(train.y, self.values, bins)[:, None] - bins)
        rows, labels = np.nonzero(shares > 0)
        shared = Examples(train.x[rows], labels)
        logistic = self.logistic.refitted(shared, c, tolerance, shares[rows, labels])
        return replace(self, logistic=logistic)

    def predict(self, x: Matrix) -> np.ndarray:
        return self.logistic.probabilities(x) @ self.values

    def losses(self, held: Examples) -> np.ndarray:
        """Each row's squared error, as a share of the scores' variance."""
        return (self.predict(held.x) - held.y) ** 2 / (self.variance or 1)
