"""MTEB's classification: logistic regression, untuned, on a few rows of each class."""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from untrained.probes.blas import threads_for
from untrained.probes.features import SINGLE, Features, Part

DRAWS, SHOTS = 10, 8
_SEED = 42
_MOST_STEPS = 100


def drawn_rows(labels: np.ndarray, draws: int, shots: int) -> Iterator[list[int]]:
    """One order is shuffled again for each draw, by the same permutation every time."""
    order, label_of = np.arange(len(labels)), labels.tolist()
    for _ in range(draws):
        np.random.RandomState(_SEED).shuffle(order)
        seen, drawn = Counter[int](), []
        for row in order.tolist():
            seen[label_of[row]] += 1
            if seen[label_of[row]] <= shots:
                drawn.append(row)
        yield drawn


def few_shot_predictions(
    features: Features,
    targets: np.ndarray,
    draws: list[np.ndarray],
    test: np.ndarray,
    standardise: bool,
) -> np.ndarray:
    """[draws, test rows], for the training rows of each draw."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    scaling = [StandardScaler(with_mean=not features.sparse)] if standardise else []
    model = make_pipeline(*scaling, LogisticRegression(max_iter=_MOST_STEPS))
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
