"""Correlations out of 100. Where one side is constant they count as 0, as in SentEval."""

import math
from collections.abc import Sequence

import numpy as np

from untrained.evaluation.trial import Scores
from untrained.probes import fitting

_UNDEFINED = "a correlation is undefined because one side is constant; it counts as 0"


def correlations(scores: Scores, name: str, strata: Sequence[np.ndarray]) -> list[float]:
    """The `pearson` or `spearman` of the predictions in each stratum. It may add a warning."""
    from scipy.stats import rankdata  # slow to import

    assert scores.predictions is not None and scores.targets is not None
    ranked = {"pearson": np.asarray, "spearman": rankdata}[name]
    each = [
        fitting.pearson(ranked(scores.predictions[rows]), ranked(scores.targets[rows]))
        for rows in strata
    ]
    if any(map(math.isnan, each)) and _UNDEFINED not in scores.warnings:
        scores.warnings.append(_UNDEFINED)
    return (100 * np.nan_to_num(each)).tolist()


def agreement(
    predictions: np.ndarray, targets: np.ndarray, name: str, strata: Sequence[np.ndarray]
) -> np.ndarray | None:
    """Each row's 100 (1 - (x - y)² / 2), whose mean in a stratum is the correlation `name`.

    x and y are the prediction and the target, or their ranks, standardised in the stratum.
    None where one side is constant.
    """
    from scipy.stats import rankdata, zscore  # slow to import

    ranked, scores = {"pearson": np.asarray, "spearman": rankdata}[name], np.empty(len(targets))
    for rows in strata:
        if not (np.ptp(predictions[rows]) and np.ptp(targets[rows])):
            return None
        x, y = (zscore(ranked(own[rows])) for own in (predictions, targets))
        scores[rows] = 100 - 50 * (x - y) ** 2
    return scores


def pearson(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    weights = counts / counts.sum(1, keepdims=True)
    x, y = (predictions - predictions.mean(1, keepdims=True)).T, targets[:, None] - targets.mean()

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return weights @ (a * b) - (weights @ a) * (weights @ b)

    product = covariance(x, x) * covariance(y, y)
    varies = product > 1e-12 * x.var(0) * y.var()  # rounding leaves a constant's variance near 0
    varies &= (np.ptp(predictions, axis=1) > 0) & (np.ptp(targets) > 0)
    return 100 * varies * covariance(x, y) / np.sqrt(np.where(varies, product, 1))


def totals_by_value(counts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' counts summed [draws, distinct values ascending], and each row's column there."""
    _, columns, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.add.reduceat(counts[:, np.argsort(columns)], sizes.cumsum() - sizes, 1), columns


def spearman(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ranks are taken anew in each draw; copies of a row share their mean rank."""

    def centred_ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals, columns = totals_by_value(counts, values)
        ranks = totals.cumsum(1) - (totals + counts.sum(1, keepdims=True)) / 2
        return ranks[:, columns], np.sqrt((totals * ranks**2).sum(1))

    (y, y_length), runs = centred_ranks(targets), []
    for x, x_length in map(centred_ranks, predictions):
        runs.append((counts * x * y).sum(1) / np.maximum(x_length * y_length, 1e-9))
    return 100 * np.stack(runs, 1)
