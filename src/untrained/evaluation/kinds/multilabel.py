"""Any number of labels for each text or pair. Targets and predictions are [rows, labels]."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds.base import Answers, Metric, Resampling, mean
from untrained.evaluation.kinds.classes import CLASS_F1
from untrained.evaluation.kinds.fitted import Fitted, losses_of
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features
from untrained.probes.few_shot import DRAWS, SEED, SHOTS, few_shot_predictions
from untrained.probes.fitting import OwnMetric
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task

_NEIGHBOURS = 5


def _tallies(counts: np.ndarray, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """F1's numerator 200 TP and its denominator 2 TP + FP + FN: [2, draws, labels], for one run."""
    return np.array([200 * (counts @ (predicted * targets)), counts @ (predicted + targets)])


def macro_f1(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The mean over the labels that are present or predicted."""
    runs = []
    for hits, totals in (_tallies(counts, own, targets) for own in predictions):
        labels = np.count_nonzero(totals, axis=1)
        runs.append((hits / np.maximum(totals, 1)).sum(1) / np.maximum(labels, 1))
    return np.stack(runs, 1)


def micro_f1(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    sums = (_tallies(counts, own, targets).sum(2) for own in predictions)
    return np.stack([hits / np.maximum(totals, 1) for hits, totals in sums], 1)


def accuracy(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The share of rows with exactly the right labels."""
    return 100 * mean(counts, (predictions == targets).all(2), targets)


_METRICS: dict[str, Metric] = {"macro_f1": macro_f1, "micro_f1": micro_f1, "accuracy": accuracy}


def _f1_of(
    label: int, counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    return micro_f1(counts, predictions[..., [label]], targets[:, [label]])


class Multilabel(Fitted):
    title = "multi-label classification"

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or "macro_f1"

    @cached_property
    def _metrics(self) -> dict[str, Metric]:
        """With the F1 of each label that is tested."""
        names, tested = self.task.classes, np.flatnonzero(self.task.tested_targets.any(0)).tolist()
        return _METRICS | {CLASS_F1 + names[label]: partial(_f1_of, label) for label in tested}

    @property
    def comparable(self) -> Sequence[str]:
        return [*self._metrics]

    def _measured(self, name: str, predictions: np.ndarray, targets: np.ndarray) -> float:
        """The mean over the runs in `predictions`, if there are several."""
        runs = predictions.reshape(-1, *targets.shape)
        return float(self._metrics[name](np.ones((1, len(targets))), runs, targets).mean())

    @property
    def probe_metric(self) -> OwnMetric:
        return lambda predictions, targets: (
            self._measured(self.main_metric, predictions, targets) / 100
        )

    def check(self) -> None:
        task, k = self.task, self.protocol.kfold
        if not self.protocol.converged:
            raise InputError(
                f"{task.name} has several labels in a row, and SentEval's classifier predicts one. "
                "Use protocol=converged."
            )
        if "test" not in task.splits and len(np.unique(self.groups("train"))) < k:
            raise InputError(
                f"{task.name} has too few different texts or groups for {k}-fold "
                "cross-validation. Add rows, or lower protocol.kfold."
            )

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        outcome = self.fit(rows, features, rows.targets, seed)
        predictions, targets = rows.in_file_order(outcome.predictions), self.task.tested_targets
        scores = Scores({self.main_metric: (outcome.dev, outcome.test)}, predictions, targets)
        scores.warnings = [*outcome.warnings]
        scores.details |= losses_of(outcome, rows)
        others = {name: self._measured(name, predictions, targets) for name in _METRICS}
        (hits,), (totals,) = _tallies(np.ones((1, len(targets))), predictions, targets)
        for label in np.flatnonzero(totals):
            others[CLASS_F1 + self.task.classes[label]] = float(hits[label] / totals[label])
        for name, value in others.items():
            scores.metrics.setdefault(name, (None, round(value, 2)))
        return scores

    def guess(self) -> Scores:
        """The same labels for every row: those that score best on the training rows."""
        train, name = self.task.splits["train"], self.main_metric
        chosen = _best_constant(name, train.targets)
        dev, targets = self.task.splits.get("dev", train).targets, self.task.tested_targets
        on_dev, on_test = (np.broadcast_to(chosen, own.shape) for own in (dev, targets))
        both = self._measured(name, on_dev, dev), self._measured(name, on_test, targets)
        return Scores({name: both}, on_test, targets)

    def resampling(self) -> Resampling:
        targets, name = self.task.tested_targets, self.main_metric
        weights = targets @ (1 / np.maximum(targets.sum(0), 1)) if name == "macro_f1" else None
        if name not in _METRICS:
            weights = 1.0 * targets[:, self.task.classes.index(name.removeprefix(CLASS_F1))]
        strata = [np.arange(len(targets))]
        return Resampling(self._metrics[name], targets, strata, self.tested_groups, weights=weights)

    @property
    def row_metric(self) -> str:
        return "accuracy" if self.main_metric == "accuracy" else "row_f1"

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        """The F1 of the row's labels; under accuracy, all or nothing."""
        given, targets = self._by_draw(predictions), self.task.tested_targets
        totals = (given + targets).sum(2)
        f1 = np.where(totals, 200 * (given * targets).sum(2) / np.maximum(totals, 1), 100)
        return (100 * (f1 == 100) if self.main_metric == "accuracy" else f1).mean(0)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        return self._names(self._by_draw(predictions).mean(0) > 0.5)

    def right_answers(self) -> Answers:
        return self._names(self.task.tested_targets)

    def _by_draw(self, predictions: np.ndarray) -> np.ndarray:
        """[draws, rows, labels]. Only `Neighbours` has several draws."""
        rows, labels = self.task.tested_targets.shape
        return predictions.reshape(rows, -1, labels).swapaxes(0, 1)

    def _names(self, labels: np.ndarray) -> Answers:
        return ["; ".join(self.task.classes[n] for n in np.flatnonzero(own)) for own in labels]


def _best_constant(metric: str, targets: np.ndarray) -> np.ndarray:
    if metric == "accuracy":
        sets, counts = np.unique(targets, axis=0, return_counts=True)
        return sets[counts.argmax()]
    counts = targets.sum(0)
    if metric != "micro_f1":  # a label that is never given has an F1 of 0
        return np.ones(len(counts), targets.dtype)
    ranked = np.sort(counts)[::-1]
    with_commonest = ranked.cumsum() / (len(targets) * np.arange(1, len(counts) + 1) + counts.sum())
    return (counts >= ranked[with_commonest.argmax()]).astype(targets.dtype)


@dataclass(frozen=True)
class _Plan:
    """A task from the `mteb` package may change these."""

    draws: int = DRAWS
    shots: int = SHOTS


class Neighbours(Multilabel):
    """`protocol=mteb`: a row gets the labels of most of its nearest neighbours among a few rows.

    A row's prediction is the percentage of draws that got it right. F1 is no mean over rows, so
    there it is each draw's labels in turn.
    """

    takes_sparse, uses_seed = True, False

    @property
    def _plan(self) -> _Plan:
        plan = _Plan(**self.task.rules.mteb)
        return replace(plan, shots=self.budget.shots or plan.shots)

    def check(self) -> None:
        name = self.task.name
        if self.budget.train_size:
            raise InputError("protocol=mteb draws rows of each label: use shots, not train_size.")
        if "test" not in self.task.splits:
            raise InputError(f"protocol=mteb needs test rows for {name}. Use protocol=converged.")
        if min(map(len, self._draws())) < _NEIGHBOURS:
            raise InputError(f"{name}: protocol=mteb needs {_NEIGHBOURS} rows. Raise shots.")

    def _draws(self) -> list[np.ndarray]:
        """In a random order, each row that has one of the first `shots` of some label."""
        labels, generator, draws = (
            self.task.splits["train"].targets,
            np.random.default_rng(SEED),
            [],
        )
        for _ in range(self._plan.draws):
            order = generator.permutation(len(labels))
            firsts = [np.flatnonzero(own)[: self._plan.shots] for own in labels[order].T]
            draws.append(order[np.unique(np.concatenate(firsts))])
        return draws

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        from sklearn.neighbors import KNeighborsClassifier  # slow to import

        filed, classifier = rows.as_filed("train"), KNeighborsClassifier(_NEIGHBOURS)
        draws, tested = [filed[own] for own in self._draws()], rows.as_filed("test")
        return self._scores(
            few_shot_predictions(
                features, rows.targets, draws, tested, self.protocol.standardise, classifier
            )
        )

    def guess(self) -> Scores:
        return self._scores(np.array([super().guess().predictions] * self._plan.draws))

    def _scores(self, predicted: np.ndarray) -> Scores:
        """For [draws, rows, labels]. As in MTEB, a label that no test row has is never given."""
        targets = self.task.tested_targets
        predicted = predicted * targets.any(0)
        names = dict.fromkeys([self.main_metric, *_METRICS])
        scores = Scores({name: (None, self._measured(name, predicted, targets)) for name in names})
        is_right = 100 * (predicted == targets).all(2).mean(0)
        scores.predictions = is_right if self.main_metric == "accuracy" else np.hstack([*predicted])
        return scores

    def resampling(self) -> Resampling:
        once, draws = super().resampling(), self._plan.draws

        def over_draws(counts: np.ndarray, runs: np.ndarray, targets: np.ndarray) -> np.ndarray:
            each = (once.metric(counts, own, targets) for own in np.split(runs, draws, axis=2))
            return np.mean([*each], 0)

        return replace(once, metric=mean if self.main_metric == "accuracy" else over_draws)

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        return predictions if self.main_metric == "accuracy" else super().row_scores(predictions)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        return None if self.main_metric == "accuracy" else super().answers(predictions, details)


def _for_protocol(task: Task, protocol: Protocol, budget: Budget) -> Multilabel:
    return (Neighbours if protocol.classifier == "mteb" else Multilabel)(task, protocol, budget)


KIND = _for_protocol
