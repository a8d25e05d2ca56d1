"""A yes or no for each pair, compared with the similarity of its vectors. Nothing is trained."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from untrained.evaluation.kinds.base import BY_DISTANCE, RANDOM_WEIGHTS, Answers, Kind, Resampling
from untrained.evaluation.kinds.correlations import totals_by_value
from untrained.evaluation.kinds.similarity import cosines, distances, dot_products, similarities
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features


def average_precision(
    counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """scikit-learn's, for all draws at once. A draw without a yes scores 0."""
    runs = []
    for own in predictions:
        yes, rows = (totals_by_value(weights, -own)[0] for weights in (counts * targets, counts))
        precision = yes.cumsum(1) / np.maximum(rows.cumsum(1), 1)
        runs.append((precision * yes).sum(1) / np.maximum(yes.sum(1), 1))
    return 100 * np.stack(runs, 1)


def best_accuracy(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """At the threshold that suits the drawn rows best."""
    gains = [totals_by_value(counts * (2 * targets - 1), -own)[0].cumsum(1) for own in predictions]
    best = np.stack([own.max(1, initial=0) for own in gains], 1)
    return 100 * (best + (counts @ (1 - targets))[:, None]) / counts.sum(1, keepdims=True)


# MTEB's `max_` metrics take the best of four similarities on the test rows.
_METRICS = {"ap": average_precision, "max_ap": average_precision, "max_accuracy": best_accuracy}


class Duplicates(Kind):
    """The predictions are the similarities that gave the main metric."""

    title = "duplicate detection"
    role = "duplicates"
    baselines = (*BY_DISTANCE, "joined", *RANDOM_WEIGHTS)
    compares_pairs = True
    unit = "pairs"
    row_metric = "accuracy"
    comparable = (*_METRICS,)

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or "ap"

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        tried = [similarities(features)]
        if self.main_metric != "ap":
            tried += [cosines(features)] if features.similarity != "cosine" else []
            tried += [dot_products(features), -distances(features, 1), -distances(features, 2)]
        return self._scores(np.array([*map(rows.in_file_order, tried)]))

    def guess(self) -> Scores:
        """The same cosine for every pair, whose average precision is the share of yeses."""
        return self._scores(np.zeros((1, len(self.task.tested_targets))))

    def _scores(self, tried: np.ndarray) -> Scores:
        """For similarities [ways, pairs], of which the usual one comes first."""
        from sklearn.metrics import average_precision_score  # slow to import

        targets = self.task.tested_targets
        (each,) = _METRICS[self.main_metric](np.ones((1, len(targets))), tried, targets)
        ap = 100 * float(average_precision_score(targets, tried[0]))
        scores = Scores(
            {self.main_metric: (None, float(each.max()))}, tried[each.argmax()], targets
        )
        scores.metrics["ap"] = None, ap
        return scores

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        """Right or wrong, at the threshold that gets the most pairs right."""
        targets = self.task.tested_targets
        (gains,), places = totals_by_value((2 * targets - 1)[None], -predictions)
        return 100.0 * ((places < np.argmax([0, *gains.cumsum()])) == targets)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers:
        return predictions.tolist()

    def right_answers(self) -> Answers:
        return ["yes" if target else "no" for target in self.task.tested_targets]

    def resampling(self) -> Resampling:
        targets, metric = self.task.tested_targets, _METRICS[self.main_metric]
        return Resampling(metric, targets, [np.arange(len(targets))], self.task.test_groups)


KIND = Duplicates
