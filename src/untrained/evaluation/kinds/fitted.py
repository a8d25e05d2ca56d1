"""What the kinds that fit a model to the features have in common."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from untrained.evaluation.kinds.base import Kind
from untrained.evaluation.rows import Rows
from untrained.probes.cuts import Cut, folds, in_row_order
from untrained.probes.features import Features
from untrained.probes.fitting import BINS, Metric, OwnMetric, Problem
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Outcome
from untrained.probes.validation import validate

_MOST_COPIED = 0.1  # the share of test rows that may also be training rows


def losses_of(outcome: Outcome, rows: Rows) -> dict[str, str]:
    """For a result's details: each test row's cross-entropy, if the classifier gives it."""
    if outcome.losses is None:
        return {}
    return {"bits": " ".join(f"{own:.4g}" for own in rows.in_file_order(outcome.losses))}


class Fitted(Kind):
    has_classifier = True
    role = "classification"

    @property
    def settings(self) -> Protocol:
        """The settings that are used on this task when it is given the protocol."""
        is_sentevals = self.protocol.classifier == "senteval"
        return self._sentevals_settings() if is_sentevals else self.protocol

    def _sentevals_settings(self) -> Protocol:
        if self.task.rules.inference:
            return replace(self.protocol, max_epoch=15, epoch_size=1)
        return replace(self.protocol, nhid=0) if self.task.rules.linear_only else self.protocol

    @property
    def takes_sparse(self) -> bool:
        return self.protocol.converged

    @property
    def takes_blocks(self) -> bool:
        return self.protocol.converged

    @property
    def uses_seed(self) -> bool:
        return self.protocol.uses_seed or bool(self.budget)

    def working_bytes(self, rows: Rows, width: int) -> int:
        width *= 4 if self.task.rules.inference else rows.columns
        if self.protocol.converged or not self.protocol.usepytorch:
            return 12 * len(rows) * width  # scikit-learn takes whole matrices, and copies them
        units = self.settings.nhid or len(self.task.classes) or BINS
        # Four penalties, each with its weights, two moments, the best so far and copies being made.
        return 4 * width * (4 * 7 * units + 3 * self.protocol.batch_size)

    def groups(self, name: str) -> np.ndarray:
        """A number for each row of a split. Rows with one number stay together."""
        if self.task.rules.is_user_table or self.protocol.classifier != "senteval":
            return self.task.groups(name)
        return np.arange(len(self.task.splits[name]))  # as in SentEval

    @property
    def tested_groups(self) -> np.ndarray:
        (name,) = self.task.tested
        return self.groups(name)

    @property
    def has_dev_split(self) -> bool:
        """Under a budget it is left out, since its labels would have to count too."""
        return "dev" in self.task.splits and not self.budget

    def doubts(self) -> list[str]:
        """A table has such copies only under `keep_copies`."""
        if "test" not in self.task.splits or not self.task.rules.is_user_table:
            return []
        numbers = self.task.text_numbers
        if (share := np.isin(numbers["test"], numbers["train"]).mean()) > _MOST_COPIED:
            return [f"{share:.0%} of its test rows are also training rows"]
        return []

    @property
    def probe_metric(self) -> Metric | OwnMetric:
        """What a classifier's dev and test scores measure. For one class's F1, that of all."""
        return "macro_f1" if "f1" in self.main_metric else "accuracy"

    def fit(self, rows: Rows, features: Features, targets: np.ndarray, seed: int) -> Outcome:
        task, train, test = self.task, rows.of["train"], rows.of.get("test")
        groups = np.concatenate([self.groups(name)[order] for name, order in rows.orders.items()])
        classes = len(task.classes) or None
        problem = Problem(
            features, targets, classes, self.settings, seed, groups, self.probe_metric
        )
        if not self.budget:
            return validate(
                problem, train, rows.of.get("dev"), test, task.name, task.rules.inference
            )
        labels = targets if classes else np.zeros(len(targets), int)
        cuts: list[Cut] = [] if test is None else [(train, test)]
        cuts = cuts or folds(train, labels if classes else None, self.protocol.kfold, groups=groups)
        outcomes = [
            validate(problem, self.budget.draw(kept, labels[kept], seed), None, held, task.name)
            for kept, held in cuts
        ]
        devs = [outcome.dev for outcome in outcomes if outcome.dev is not None]
        predictions = in_row_order(cuts, [outcome.predictions for outcome in outcomes])
        return Outcome(
            fmean(devs) if devs else None,
            round(100 * problem.score(predictions, train if test is None else test), 2),
            predictions,
            warnings=list(dict.fromkeys(text for one in outcomes for text in one.warnings)),
        )
