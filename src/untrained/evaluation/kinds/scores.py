"""A score for each sentence or pair, predicted by a regressor."""

from statistics import fmean

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.kinds.base import Resampling
from untrained.evaluation.kinds.correlations import correlations, pearson
from untrained.evaluation.kinds.fitted import Fitted
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import folds

_FEWEST_ROWS = 30  # a tenth of them must still give a correlation
_FEWEST_ROWS_IN_A_FOLD = 5


class Regression(Fitted):
    title = "regression"
    main_metric = "pearson"

    @property
    def settings(self) -> Protocol:
        kept = {"kfold": self.protocol.kfold, "standardise": self.protocol.standardise}
        return Protocol(epoch_size=50, tenacity=3, max_epoch=1000, **kept)  # type: ignore[arg-type]

    def check(self) -> None:
        task, needed = self.task, _FEWEST_ROWS
        if "test" not in task.splits:
            needed = max(needed, _FEWEST_ROWS_IN_A_FOLD * self.protocol.kfold)
        if "dev" not in task.splits and (count := len(task.splits["train"])) < needed:
            raise InputError(f"{task.name} has {count} training rows but needs {needed}.")

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        if self.task.rules.rescales_scores:  # onto the bins 1..5, by the range of the training rows
            training = rows.targets[rows.of["train"]]
            low, step = training.min(), np.ptp(training) / 4 or 1.0
            outcome = self.fit(rows, features, 1 + (rows.targets - low) / step, seed)
            predictions = low + (outcome.predictions - 1) * step
        else:
            outcome = self.fit(rows, features, rows.targets, seed)
            predictions = outcome.predictions
        predictions, targets = rows.in_file_order(predictions), self.task.tested_targets
        scores, strata = Scores({}, predictions, targets), self.resampling().strata
        scores.metrics = {
            "pearson": (100 * outcome.dev, fmean(correlations(scores, "pearson", strata))),
            "spearman": (None, fmean(correlations(scores, "spearman", strata))),
            "mse": (None, float(np.mean((predictions - targets) ** 2))),
        }
        return scores

    def resampling(self) -> Resampling:
        """Each fold's model has its own scale, so pooling their predictions would understate it."""
        task, targets = self.task, self.task.tested_targets
        if "test" in task.splits:
            return Resampling(pearson, targets, [np.arange(len(targets))])
        cases = folds(task.order(task.splits["train"]), None, self.protocol.kfold)
        return Resampling(pearson, targets, [test for _, test in cases])


KIND = Regression
