"""A score for each sentence or pair, predicted by a regressor."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.kinds.base import Answers, Resampling
from untrained.evaluation.kinds.correlations import agreement, correlations, pearson, spearman
from untrained.evaluation.kinds.fitted import Fitted
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.cuts import folds
from untrained.probes.failures import regression_failed
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol

_METRICS = {"pearson": pearson, "spearman": spearman}
_FEWEST_ROWS = 30  # a tenth of them must still give a correlation
_FEWEST_ROWS_IN_A_FOLD = 5
_FAILED = "SentEval's regression failed to fit these features. Use protocol=converged"


class Regression(Fitted):
    title = "regression"
    comparable = (*_METRICS,)

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or "pearson"

    def _sentevals_settings(self) -> Protocol:
        kept = {"kfold": self.protocol.kfold, "standardise": self.protocol.standardise}
        return Protocol(epoch_size=50, tenacity=3, max_epoch=1000, **kept)  # type: ignore[arg-type]

    def check(self) -> None:
        task, needed = self.task, _FEWEST_ROWS
        if self.protocol.classifier == "mteb":
            raise InputError(f"protocol=mteb is for classes, and {task.name} has scores.")
        if self.budget.shots:
            raise InputError(f"{task.name} has no classes to draw shots of. Use train_size.")
        if "test" not in task.splits and not self.budget:
            needed = max(needed, _FEWEST_ROWS_IN_A_FOLD * self.protocol.kfold)
        count = min(len(set(self.groups("train"))), self.budget.train_size or np.inf)
        if count < needed and not self.has_dev_split:
            raise InputError(f"{task.name} has {count} different training rows but needs {needed}.")

    def _few_rows(self) -> list[str]:
        count = len(self.task.tested_targets)
        return [f"a correlation on {count} test rows says little"] if count < _FEWEST_ROWS else []

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        if self.task.rules.rescales_scores and not self.protocol.converged:
            # Onto SentEval's bins 1..5, by the range of the training rows.
            training = rows.targets[rows.of["train"]]
            low, step = training.min(), np.ptp(training) / 4 or 1.0
            outcome = self.fit(rows, features, 1 + (rows.targets - low) / step, seed)
            predictions = low + (outcome.predictions - 1) * step
        else:
            outcome = self.fit(rows, features, rows.targets, seed)
            predictions = outcome.predictions
        predictions, targets = rows.in_file_order(predictions), self.task.tested_targets
        scores, strata = Scores({}, predictions, targets), self.resampling().strata
        scores.warnings = [*self._few_rows(), *outcome.warnings]
        metrics: dict[str, tuple[float | None, float]] = {
            "pearson": (
                outcome.dev and 100 * outcome.dev,
                fmean(correlations(scores, "pearson", strata)),
            ),
            "spearman": (None, fmean(correlations(scores, "spearman", strata))),
            "mse": (None, float(np.mean((predictions - targets) ** 2))),
        }
        scores.metrics = {self.main_metric: metrics[self.main_metric], **metrics}
        tests = {name: test for name, (_, test) in scores.metrics.items()}
        if not self.protocol.converged and regression_failed(tests, float(targets.var())):
            scores.warnings = [*self._few_rows(), _FAILED]  # the others follow from it
        return scores

    def row_scores(self, predictions: np.ndarray) -> np.ndarray | None:
        way = self.resampling()
        return agreement(predictions, way.targets, self.main_metric, way.strata)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers:
        return predictions.tolist()

    def resampling(self) -> Resampling:
        """Each fold's model has its own scale, so pooling their predictions would understate it."""
        task, targets = self.task, self.task.tested_targets
        strata, groups = [np.arange(len(targets))], self.tested_groups
        if "test" not in task.splits:
            order = task.order(task.splits["train"])
            strata = [
                held for _, held in folds(order, None, self.protocol.kfold, groups=groups[order])
            ]
        return Resampling(_METRICS[self.main_metric], targets, strata, groups)


KIND = Regression
