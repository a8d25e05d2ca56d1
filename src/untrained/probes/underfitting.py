"""Notices when SentEval's classifier has stopped before it fitted.

It takes small steps and stops early, so with few rows or short vectors it can end near its random
start. Assigning each row to the nearest class mean is a linear classifier too, and needs no steps:
a fitted classifier does not lose to it by much. On many or large features its regression can
overshoot instead. For pairs the yardstick is their distance, the sum of the features |u - v|.
"""

import math

import numpy as np

from untrained.probes.failures import STOPPED_EARLY
from untrained.probes.features import Part
from untrained.probes.fitting import Problem, pearson
from untrained.probes.schemes import Outcome

_ROWS = 500  # of training and of test rows: enough to see a gross failure, at next to no cost
_PAIRS, _CHUNKS = 1000, 8  # a correlation needs more rows to show the same gap
_SMALLEST_GAP = 0.1  # in accuracy or correlation
_STANDARD_ERRORS = 3


def underfitting(
    problem: Problem, train: np.ndarray, test: np.ndarray | None, outcome: Outcome
) -> list[str]:
    """A warning, if a linear model that needs no steps is far and significantly better."""
    if not problem.protocol.usepytorch:
        return []
    tested = train if test is None else test
    if problem.classes:
        return _behind_class_means(problem, train, tested, outcome)
    is_pair = Part.DIFFERENCE in problem.features.parts
    return _behind_distances(problem, tested, outcome) if is_pair else []


def _behind_distances(problem: Problem, tested: np.ndarray, outcome: Outcome) -> list[str]:
    features, rows = problem.features, _sample(tested, _PAIRS)
    distances: list[float] = []
    for chunk in np.array_split(rows, _CHUNKS):
        u, v = (features.vectors[own] for own in features.sentences_of(chunk))
        distances += (u - v).abs().sum(1).tolist()
    gap = abs(pearson(np.array(distances), problem.targets[rows])) - outcome.test
    if not gap >= max(_SMALLEST_GAP, _STANDARD_ERRORS / math.sqrt(len(rows))):  # NaN too
        return []
    return [
        f"{STOPPED_EARLY} these features: the distance between the two vectors correlates "
        f"about {100 * gap:.0f} points better. Use protocol=converged"
    ]


def _behind_class_means(
    problem: Problem, train: np.ndarray, tested: np.ndarray, outcome: Outcome
) -> list[str]:
    gains: list[int] = []  # 1 for a row that only the class means get right, -1 for the reverse
    for fold in outcome.folds or [np.arange(len(tested))]:
        places = _sample(fold)
        rows, targets = tested[places], problem.targets[tested[places]]
        nearest = _nearest_class_mean(problem, _sample(np.setdiff1d(train, tested[fold])), rows)
        trained = outcome.predictions[places]
        gains += np.subtract(nearest == targets, trained == targets, dtype=int).tolist()
        if len(gains) >= _ROWS:
            break
    gap = sum(gains) / len(gains)
    if gap < _SMALLEST_GAP or sum(gains) < _STANDARD_ERRORS * math.sqrt(np.count_nonzero(gains)):
        return []
    return [
        f"{STOPPED_EARLY} these features: choosing the nearest "
        f"class mean is about {100 * gap:.0f} points more accurate. Use protocol=converged"
    ]


def _sample(rows: np.ndarray, most: int = _ROWS) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:most]


def _nearest_class_mean(problem: Problem, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    classes, labels, counts = np.unique(
        problem.targets[train], return_inverse=True, return_counts=True
    )
    known, unknown = (problem.features.take(rows).cpu().numpy() for rows in (train, test))
    origin = known[0]  # products about a real row lose no digits to an offset
    shares = (labels == np.arange(len(classes))[:, None]) / counts[:, None]
    means = shares.astype(np.float32) @ (known - origin)
    return classes[((unknown - origin) @ means.T - np.square(means).sum(1) / 2).argmax(1)]
