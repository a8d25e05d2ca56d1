"""A class for each sentence or pair, predicted by a classifier."""

import math

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.kinds.base import Resampling
from untrained.evaluation.kinds.fitted import Fitted
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features


def accuracy(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return 100 * counts @ (predictions == targets).T / counts.sum(1, keepdims=True)


class Classes(Fitted):
    title = "classification"
    main_metric = "accuracy"

    def check(self) -> None:
        task, k = self.task, self.protocol.kfold
        if "dev" in task.splits:
            return
        # The inner folds need k rows of a class after an outer fold has taken its share.
        needed, scheme = k, f"{k}-fold"
        if "test" not in task.splits:
            needed, scheme = math.ceil(k * k / (k - 1)), f"nested {scheme}"
        counts = np.bincount(task.splits["train"].targets, minlength=len(task.classes))
        for label, count in zip(task.classes, counts, strict=True):
            if 0 < count < needed:
                raise InputError(
                    f"{task.name}: the class {label!r} has {count} training rows, but "
                    f"{scheme} cross-validation needs {needed}. "
                    "Add rows, merge classes, or lower protocol.kfold."
                )

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        outcome = self.fit(rows, features, rows.targets, seed)
        predictions, targets = rows.in_file_order(outcome.predictions), self.task.tested_targets
        scores = Scores({"accuracy": (outcome.dev, outcome.test)}, predictions, targets)
        if self.task.rules.reports_f1:
            hits, positives = (predictions * targets).sum(), (predictions + targets).sum()
            scores.metrics["f1"] = None, round(float(200 * hits / max(1, positives)), 2)
        return scores

    def guess(self) -> Scores:
        """Always the commonest class of the training rows."""
        train, targets = self.task.splits["train"], self.task.tested_targets
        commonest = np.bincount(train.targets).argmax()
        dev, test = (
            100 * float(np.mean(own == commonest))
            for own in (self.task.splits.get("dev", train).targets, targets)
        )
        return Scores({"accuracy": (dev, test)}, np.full(len(targets), commonest), targets)

    def resampling(self) -> Resampling:
        targets = self.task.tested_targets
        return Resampling(accuracy, targets, [np.arange(len(targets))])


KIND = Classes
