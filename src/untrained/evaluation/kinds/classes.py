"""A class for each sentence or pair, predicted by a classifier."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds.base import Answers, Metric, Resampling, mean
from untrained.evaluation.kinds.fitted import Fitted, losses_of
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.cuts import folds, most_folds
from untrained.probes.features import Features
from untrained.probes.few_shot import (
    DRAWS,
    SHOTS,
    drawn_from_folds,
    drawn_rows,
    few_shot_predictions,
)
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task

CLASS_F1 = "f1:"  # then the label


def accuracy(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return 100 * counts @ (predictions == targets).T / counts.sum(1, keepdims=True)


def class_f1(counts: np.ndarray, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[draws, classes] for one run; NaN for a class that is neither present nor predicted."""
    from scipy.sparse import csc_array  # slow to import

    rows, classes = len(targets), int(max(predicted.max(), targets.max())) + 1

    def tally(class_of: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Sparse, so that the time does not grow with rows times classes."""
        one_hot = csc_array((weights, class_of.astype(int), np.arange(rows + 1)), (classes, rows))
        return (one_hot @ counts.T).T

    once = np.ones(rows)
    with np.errstate(invalid="ignore"):
        hits = tally(targets, once * (predicted == targets))
        return 200 * hits / (tally(targets, once) + tally(predicted, once))


def macro_f1(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    counts = np.asfortranarray(counts)  # or each product would copy it
    return np.stack([np.nanmean(class_f1(counts, own, targets), 1) for own in predictions], 1)


def _f1_of(
    number: int, counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Of one class. A draw in which it is neither present nor predicted scores 0."""
    is_true, is_predicted = targets == number, predictions == number
    both, each = (is_true & is_predicted).T, (1.0 * is_true + is_predicted).T
    return 200 * (counts @ both) / np.maximum(counts @ each, 1)


_METRICS: dict[str, Metric] = {"accuracy": accuracy, "macro_f1": macro_f1}


class Classes(Fitted):
    title = "classification"
    row_metric = "accuracy"

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or "accuracy"

    @property
    def _classes_by_metric(self) -> dict[str, int]:
        """For the F1 of each class that is tested."""
        tested = np.unique(self.task.tested_targets).tolist()
        named = {CLASS_F1 + self.task.classes[number]: number for number in tested}
        return {"f1": 1, **named} if self.task.rules.reports_f1 else named

    @property
    def comparable(self) -> Sequence[str]:
        return [*_METRICS, *self._classes_by_metric]

    def _metric(self, name: str) -> Metric:
        return _METRICS.get(name) or partial(_f1_of, self._classes_by_metric[name])

    def _once(self, name: str, predictions: np.ndarray) -> float:
        targets = self.task.tested_targets
        return self._metric(name)(np.ones((1, len(targets))), predictions[None], targets).item()

    def check(self) -> None:
        task, k = self.task, self.protocol.kfold
        if self.has_dev_split:
            return
        _, firsts = np.unique(self.groups("train"), return_index=True)
        labels, nested = task.splits["train"].targets[firsts], "test" not in task.splits
        if self.protocol.converged:  # it makes do with any number of rows
            if nested and min(len(firsts), np.bincount(task.splits["train"].targets).max()) < k:
                raise InputError(
                    f"{task.name} has too few different texts or groups for {k}-fold "
                    "cross-validation. Add rows, or lower protocol.kfold."
                )
            return
        # The inner folds need k rows of a class after an outer fold has taken its share.
        needed, scheme = k, f"{k}-fold"
        if self.budget:
            labels = labels[self.budget.draw(np.arange(len(labels)), labels, 0)]
        elif nested:
            needed, scheme = math.ceil(k * k / (k - 1)), f"nested {scheme}"
        rows = (
            "training rows"
            if len(firsts) == len(task.splits["train"])
            else "different texts or groups"
        )
        for label, count in zip(task.classes, np.bincount(labels), strict=False):
            if 0 < count < needed:
                raise InputError(
                    f"{task.name}: the class {label!r} has {count} {rows}, but "
                    f"{scheme} cross-validation needs {needed}. "
                    "Add rows, merge classes, lower protocol.kfold, or use protocol=converged."
                )

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        outcome = self.fit(rows, features, rows.targets, seed)
        predictions, targets = rows.in_file_order(outcome.predictions), self.task.tested_targets
        scores = Scores({self.main_metric: (outcome.dev, outcome.test)}, predictions, targets)
        if self.main_metric not in _METRICS:  # the classifier's own scores are macro-F1
            scores.metrics[self.main_metric] = None, self._once(self.main_metric, predictions)
        scores.warnings = [*self._one_class(), *outcome.warnings]
        scores.details |= losses_of(outcome, rows)
        if self.task.rules.reports_f1:
            hits, positives = (predictions * targets).sum(), (predictions + targets).sum()
            scores.metrics["f1"] = None, round(float(200 * hits / max(1, positives)), 2)
        if self.task.rules.is_user_table:
            once = np.ones((1, len(targets)))
            others = {name: self._once(name, predictions) for name in _METRICS}
            each = zip(self.task.classes, class_f1(once, predictions, targets)[0], strict=False)
            others |= {CLASS_F1 + label: float(f1) for label, f1 in each if not np.isnan(f1)}
            for name, value in others.items():
                scores.metrics.setdefault(name, (None, round(value, 2)))
        return scores

    def guess(self) -> Scores:
        """Always the commonest class, or the one whose F1 counts.

        For macro-F1, each class at random, as often as it occurs.
        """
        train, targets = self.task.splits["train"], self.task.tested_targets
        if (name := self.main_metric) not in _METRICS:
            always = np.full(len(targets), self._classes_by_metric[name])
            return Scores({name: (None, self._once(name, always))}, always, targets)
        if self.main_metric == "macro_f1":
            drawn = np.random.default_rng(0).choice(train.targets, len(targets))
            test = macro_f1(np.ones((1, len(targets))), drawn[None], targets).item()
            return Scores({"macro_f1": (100 / len(self.task.classes), test)}, drawn, targets)
        commonest = np.bincount(train.targets).argmax()
        dev, test = (
            100 * float(np.mean(own == commonest))
            for own in (self.task.splits.get("dev", train).targets, targets)
        )
        return Scores({"accuracy": (dev, test)}, np.full(len(targets), commonest), targets)

    def resampling(self) -> Resampling:
        targets, metric = self.task.tested_targets, self._metric(self.main_metric)
        weights = 1 / np.bincount(targets)[targets] if metric is macro_f1 else None
        if self.main_metric not in _METRICS:
            weights = 1.0 * (targets == self._classes_by_metric[self.main_metric])
        strata = [np.arange(len(targets))]
        return Resampling(metric, targets, strata, self.tested_groups, weights=weights)

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        return 100.0 * (predictions == self.task.tested_targets)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        return [self.task.classes[int(number)] for number in predictions]

    def doubts(self) -> list[str]:
        return super().doubts() + self._one_class()

    def _one_class(self) -> list[str]:
        return [] if np.ptp(self.task.tested_targets) else ["all of its test rows are of one class"]


@dataclass(frozen=True)
class _Plan:
    """A task from the `mteb` package may change these."""

    draws: int = DRAWS
    shots: int = SHOTS
    # Where there is no test split, the package does one of these. Otherwise our folds are used.
    folds: int = 0
    tests_on_train: int = False


class FewShot(Classes):
    """`protocol=mteb`. A row's prediction is the percentage of draws that got it right.

    F1 is no mean over rows, so there the predictions are each draw's classes in turn.
    """

    takes_sparse, uses_seed = True, False

    @property
    def _plan(self) -> _Plan:
        plan = _Plan(**self.task.rules.mteb)
        return replace(plan, shots=self.budget.shots or plan.shots)

    def check(self) -> None:
        task = self.task
        if self.budget.train_size:
            raise InputError("protocol=mteb draws rows of each class: use shots, not train_size.")
        if "test" not in task.splits and not (self._plan.folds or self._plan.tests_on_train):
            labels = task.splits["train"].targets
            if most_folds(labels, self.groups("train")) < self.protocol.kfold:
                raise InputError(f"{task.name} has too few different texts. Lower protocol.kfold.")

    def _rounds(self) -> list[tuple[list[np.ndarray], np.ndarray]]:
        """Each draw's training rows, and the tested rows that those draws predict."""
        plan, labels = self._plan, self.task.splits["train"].targets
        if plan.folds:
            return [([own], held) for own, held in drawn_from_folds(labels, plan.folds, plan.shots)]
        every = np.arange(len(labels))
        if "test" in self.task.splits or plan.tests_on_train:
            cuts = [(every, np.arange(len(self.task.tested_targets)))]
        else:
            cuts = folds(every, labels, self.protocol.kfold, groups=self.groups("train"))
        return [
            ([kept[own] for own in drawn_rows(labels[kept], plan.draws, plan.shots)], held)
            for kept, held in cuts
        ]

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        filed, tested = rows.as_filed("train"), rows.as_filed(*self.task.tested)
        targets, rounds = self.task.tested_targets, self._rounds()
        predicted = np.empty((self._plan.draws, len(targets)), int)
        for draws, held in rounds:
            trained_on = [filed[own] for own in draws]
            predicted[:, held] = few_shot_predictions(
                features, rows.targets, trained_on, tested[held], self.protocol.standardise
            )
        parts = [held for _, held in rounds] if self._plan.folds else [np.arange(len(targets))]
        each = {
            name: np.hstack(
                [metric(np.ones((1, len(n))), predicted[:, n], targets[n]) for n in parts]
            )
            for name, metric in {
                self.main_metric: self._metric(self.main_metric),
                **_METRICS,
            }.items()
        }
        return Scores(
            {name: (None, float(values.mean())) for name, values in each.items()},
            self._predictions(predicted),
            warnings=self._one_class(),
            details={"accuracy_by_draw": each["accuracy"].ravel().round(2).tolist()},
        )

    def _predictions(self, predicted: np.ndarray) -> np.ndarray:
        """From classes [draws, tested rows]."""
        if self.main_metric != "accuracy":
            return predicted.ravel()
        return 100 * np.mean(predicted == self.task.tested_targets, 0)

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        if self.main_metric == "accuracy":
            return predictions
        return super().row_scores(predictions.reshape(self._plan.draws, -1)).mean(0)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        """The class that most draws give, where the predictions are classes."""
        if self.main_metric == "accuracy":
            return None
        each = predictions.reshape(self._plan.draws, -1).astype(int).T
        return [self.task.classes[np.bincount(own).argmax()] for own in each]

    def guess(self) -> Scores:
        guess = super().guess()
        assert guess.predictions is not None
        predicted = np.tile(guess.predictions, (self._plan.draws, 1))
        return Scores({self.main_metric: (None, guess.main[1])}, self._predictions(predicted))

    def resampling(self) -> Resampling:
        once, draws = super().resampling(), self._plan.draws
        if self.main_metric == "accuracy":
            return replace(once, metric=mean)
        count = len(once.targets)

        def over_draws(counts: np.ndarray, predictions: np.ndarray, _: np.ndarray) -> np.ndarray:
            each = once.metric(counts[:, :count], predictions.reshape(-1, count), once.targets)
            return each.reshape(len(counts), -1, draws).mean(2)

        assert once.weights is not None
        return Resampling(
            over_draws,
            np.tile(once.targets, draws),
            [np.arange(draws * count)],
            np.tile(self.tested_groups, draws),
            weights=np.tile(once.weights, draws),
            added=(draws - 1) * count,
        )

    def working_bytes(self, rows: Rows, width: int) -> int:
        return 12 * len(self.task.tested_targets) * rows.columns * width


def _for_protocol(task: Task, protocol: Protocol, budget: Budget) -> Classes:
    return (FewShot if protocol.classifier == "mteb" else Classes)(task, protocol, budget)


KIND = _for_protocol
