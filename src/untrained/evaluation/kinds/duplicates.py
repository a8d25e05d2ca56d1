"""A yes or no for each pair, compared with the cosine of its vectors. Nothing is trained."""

import numpy as np

from untrained.evaluation.kinds.base import Kind, Resampling
from untrained.evaluation.kinds.correlations import totals_by_value
from untrained.evaluation.kinds.similarity import cosines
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


class Duplicates(Kind):
    title = "duplicate detection"
    main_metric = "ap"
    unit = "pairs"

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        return self._scores(rows.in_file_order(cosines(features)))

    def guess(self) -> Scores:
        """The same cosine for every pair, which scores the share of yeses."""
        return self._scores(np.zeros(len(self.task.tested_targets)))

    def _scores(self, similarities: np.ndarray) -> Scores:
        from sklearn.metrics import average_precision_score  # slow to import

        targets = self.task.tested_targets
        ap = 100 * float(average_precision_score(targets, similarities))
        return Scores({"ap": (None, ap)}, similarities, targets)

    def resampling(self) -> Resampling:
        targets = self.task.tested_targets
        return Resampling(
            average_precision, targets, [np.arange(len(targets))], self.task.test_groups
        )


KIND = Duplicates
