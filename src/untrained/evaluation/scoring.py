"""From a task's features to its scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from untrained.errors import InputError
from untrained.evaluation.rows import Rows
from untrained.probes.features import Features
from untrained.probes.fitting import Problem, pearson
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Outcome, Validation, folds
from untrained.tasks.task import Task

_RELATEDNESS = Protocol(epoch_size=50, tenacity=3, max_epoch=1000)  # whatever the user's settings
_FEWEST_SCORED_ROWS = 30  # a tenth of them must still give a correlation
_FEWEST_ROWS_IN_A_FOLD = 5


@dataclass
class Scores:
    """Each metric's dev and test value, the main metric first. All but `mse` are out of 100."""

    metrics: dict[str, tuple[float | None, float]] = field(default_factory=dict)
    predictions: np.ndarray | None = None  # for each test row, in file order
    targets: np.ndarray | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def main(self) -> tuple[float | None, float]:
        return next(iter(self.metrics.values()))


def tested_splits(task: Task) -> list[str]:
    return ["test"] if "test" in task.splits else list(task.splits)


def averaged_rows(task: Task, protocol: Protocol) -> list[np.ndarray]:
    """Groups of tested rows, in file order. The main metric is the mean of the groups' values."""
    ends = np.cumsum([len(task.splits[name]) for name in tested_splits(task)])
    if task.kind == "scores" and "test" not in task.splits:
        return [test for _, test in folds(task.order(task.splits["train"]), None, protocol.kfold)]
    return np.split(np.arange(ends[-1]), ends[:-1])


def protocol_for(task: Task, protocol: Protocol) -> Protocol:
    """The settings that SentEval uses on this task when it is given `protocol`."""
    if task.kind == "scores":
        return replace(_RELATEDNESS, kfold=protocol.kfold, standardise=protocol.standardise)
    if task.rules.inference:
        return replace(protocol, max_epoch=15, epoch_size=1)
    return replace(protocol, nhid=0) if task.rules.linear_only else protocol


def check_size(task: Task, protocol: Protocol) -> None:
    """Refuses a task with too few training rows for its validation scheme."""
    if task.kind == "similarity" or "dev" in task.splits:
        return
    targets, k = task.splits["train"].targets, protocol.kfold
    nested = "test" not in task.splits
    if task.kind == "scores":
        needed = max(_FEWEST_SCORED_ROWS, _FEWEST_ROWS_IN_A_FOLD * k * nested)
        if len(targets) < needed:
            raise InputError(f"{task.name} has {len(targets)} training rows but needs {needed}.")
        return
    # The inner folds need k rows of a class after an outer fold has taken its share.
    needed = math.ceil(k * k / (k - 1)) if nested else k
    counts = np.bincount(targets, minlength=len(task.classes))
    for label, count in zip(task.classes, counts, strict=True):
        if 0 < count < needed:
            raise InputError(
                f"{task.name}: the class {label!r} has {count} training rows, but "
                f"{'nested ' * nested}{k}-fold cross-validation needs {needed}. "
                "Add rows, merge classes, or lower protocol.kfold."
            )


def score(rows: Rows, features: Features, protocol: Protocol, seed: int) -> Scores:
    task = rows.task
    check_size(task, protocol)
    splits = tested_splits(task)
    targets = np.concatenate([rows.targets[rows.of[name]] for name in splits])
    scores = Scores()
    if task.kind == "similarity":
        predictions = cosines(features)
        _add_subset_correlations(scores, rows, predictions)
    else:
        outcome = _validate(rows, features, protocol_for(task, protocol), seed)
        predictions = outcome.predictions
        add = _add_accuracy if task.kind == "classes" else _add_correlations
        add(scores, task, outcome, targets)
    scores.predictions = rows.in_file_order(predictions, splits)
    scores.targets = rows.in_file_order(targets, splits)
    return scores


def _validate(rows: Rows, features: Features, protocol: Protocol, seed: int) -> Outcome:
    from untrained.probes.backends import backend_for  # slow to import, and planning needs none

    task, targets = rows.task, rows.targets
    low, step = 1.0, 1.0
    if task.rules.rescales_scores:  # onto the bins 1..5, by the range of the training rows
        training = targets[rows.of["train"]]
        low, step = training.min(), np.ptp(training) / 4 or 1.0
        targets = 1 + (targets - low) / step
    problem = Problem(features, targets, len(task.classes) or None, protocol, seed)
    validation = Validation(problem, backend_for(problem), task.name, task.rules.inference)
    outcome = validation.run(rows.of["train"], rows.of.get("dev"), rows.of.get("test"))
    if task.rules.rescales_scores:
        return replace(outcome, predictions=low + (outcome.predictions - 1) * step)
    return outcome


def _add_accuracy(scores: Scores, task: Task, outcome: Outcome, targets: np.ndarray) -> None:
    scores.metrics["accuracy"] = outcome.dev, outcome.test
    if task.rules.reports_f1:
        hits, positives = (
            (outcome.predictions * targets).sum(),
            (outcome.predictions + targets).sum(),
        )
        scores.metrics["f1"] = None, round(float(200 * hits / max(1, positives)), 2)


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    from scipy.stats import rankdata

    return pearson(rankdata(first), rankdata(second))


def _correlation(
    scores: Scores, measure: Callable[..., float], predictions: np.ndarray, targets: np.ndarray
) -> float:
    value = measure(predictions, targets)
    if math.isnan(value):
        scores.warnings = [
            "a correlation is undefined because one side is constant; it counts as 0"
        ]
        return 0.0
    return 100 * value


def _add_correlations(scores: Scores, task: Task, outcome: Outcome, targets: np.ndarray) -> None:
    predictions = outcome.predictions

    def over_folds(measure: Callable[..., float]) -> float:
        each = [_correlation(scores, measure, predictions[f], targets[f]) for f in outcome.folds]
        return float(np.mean(each))

    scores.metrics = {
        "pearson": (100 * outcome.dev, over_folds(pearson)),
        "spearman": (None, over_folds(spearman)),
        "mse": (None, float(np.mean((predictions - targets) ** 2))),
    }


def _add_subset_correlations(scores: Scores, rows: Rows, similarities: np.ndarray) -> None:
    """`pearson` is the mean over subsets, `_weighted` by their sizes, `_pooled` over all pairs."""
    subsets = rows.of.values()
    for name, measure in (("pearson", pearson), ("spearman", spearman)):
        each = [_correlation(scores, measure, similarities[s], rows.targets[s]) for s in subsets]
        scores.metrics |= {
            name: (None, float(np.mean(each))),
            f"{name}_weighted": (None, float(np.average(each, weights=list(map(len, subsets))))),
            f"{name}_pooled": (None, _correlation(scores, measure, similarities, rows.targets)),
        }


def cosines(features: Features) -> np.ndarray:
    """The cosine of each pair, or 0 where a vector is zero."""
    parts = []
    for rows in np.array_split(np.arange(len(features.first)), len(features.first) // 1024 + 1):
        u, v = (features.vectors[side] for side in features.sentences_of(rows))
        parts.append(((u * v).sum(1) / (u.norm(dim=1) * v.norm(dim=1))).nan_to_num(0, 0, 0))
    return torch.cat(parts).cpu().double().numpy()
