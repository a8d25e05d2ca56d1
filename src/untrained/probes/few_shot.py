"""MTEB's classification: logistic regression, untuned, on a few rows of each class."""

import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from untrained.probes.blas import threads_for
from untrained.probes.features import SINGLE, Features, Part

DRAWS, SHOTS = 10, 8
SEED = 42
_MOST_STEPS = 100


def drawn_rows(labels: np.ndarray, draws: int, shots: int) -> Iterator[list[int]]:
    orders = islice(_orders(len(labels)), draws)
    return (_first_of_each_class(order, labels, shots) for order in orders)


def drawn_from_folds(
    labels: np.ndarray, folds: int, shots: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """MTEB's cross-validation: for each fold, one draw from the other rows, and the fold."""
    from sklearn.model_selection import KFold  # slow to import

    cuts = list(KFold(folds, shuffle=True, random_state=SEED).split(labels))
    orders = _orders(len(cuts[0][0]))  # the first fold's size serves for all
    return [
        (kept[_first_of_each_class(next(orders), labels[kept], shots)], held) for kept, held in cuts
    ]


def _orders(count: int) -> Iterator[list[int]]:
    """One order is shuffled again for each draw, by the same permutation every time."""
    order = np.arange(count)
    while True:
        np.random.RandomState(SEED).shuffle(order)
        yield order.tolist()


def _first_of_each_class(order: list[int], labels: np.ndarray, shots: int) -> list[int]:
    seen, drawn, label_of = Counter[int](), [], labels.tolist()
    for row in order:
        seen[label_of[row]] += 1
        if seen[label_of[row]] <= shots:
            drawn.append(row)
    return drawn


def few_shot_predictions(
    features: Features,
    targets: np.ndarray,
    draws: list[np.ndarray],
    test: np.ndarray,
    standardise: bool,
    classifier: Any = None,
) -> np.ndarray:
    """[draws, test rows], for each draw's training rows; by default, from logistic regression."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    scaling = [StandardScaler(with_mean=not features.sparse)] if standardise else []
    model = make_pipeline(*scaling, classifier or LogisticRegression(max_iter=_MOST_STEPS))
    tested = _matrix(features, test)
    with threads_for(len(draws[0]) * tested.shape[1]), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the limit is part of the protocol
        warnings.filterwarnings("ignore", "The number of unique classes")  # as with one shot
        return np.array(
            [model.fit(_matrix(features, rows), targets[rows]).predict(tested) for rows in draws]
        )


def _matrix(features: Features, rows: np.ndarray) -> Any:
    from scipy.sparse import hstack

    if not features.sparse:
        return features.take(rows).cpu().numpy()
    u, v = features.vectors[features.first[rows]], features.vectors[features.second[rows]]
    if features.parts == SINGLE:
        return u
    built = {Part.U: u, Part.V: v, Part.DIFFERENCE: abs(u - v), Part.PRODUCT: u.multiply(v)}
    return hstack([built[part] for part in features.parts], format="csr")
