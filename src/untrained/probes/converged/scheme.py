"""`protocol=converged`: which models are fitted, and how their scores become a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.probes.converged.labelwise import Labelwise
from untrained.probes.converged.matrices import matrices
from untrained.probes.converged.models import Binned, Examples, Logistic
from untrained.probes.converged.search import inner_cuts, tune
from untrained.probes.cuts import Cut, folds, in_row_order, places, strata_of
from untrained.probes.fitting import Problem
from untrained.probes.schemes import Outcome, percent
from untrained.progress import progress


def validate_converged(
    problem: Problem,
    train: np.ndarray,
    dev: np.ndarray | None,
    test: np.ndarray | None,
    description: str,
) -> Outcome:
    cuts = _outer_cuts(problem, train, description) if test is None else [(train, test)]
    outcomes = []
    with progress(description, len(cuts)) as advance:
        for kept, held in cuts:
            outcomes.append(_tested(problem, kept, dev, held))
            advance(1)
    devs = [outcome.dev for outcome in outcomes if outcome.dev is not None]
    predictions = [outcome.predictions for outcome in outcomes]
    losses = [outcome.losses for outcome in outcomes if outcome.losses is not None]
    unit = percent if problem.classes else float
    return Outcome(
        unit(float(np.mean(devs))) if devs else None,
        unit(_score(problem, predictions, [held for _, held in cuts])),
        in_row_order(cuts, predictions),
        places(cuts),
        in_row_order(cuts, losses) if losses else None,
        list(dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings)),
    )


def _outer_cuts(problem: Problem, rows: np.ndarray, description: str) -> list[Cut]:
    groups = problem.groups_of(rows)
    labels = problem.targets[rows] if problem.classes else None
    largest_class = len(rows) if labels is None else int(np.bincount(strata_of(labels)).max())
    if (possible := min(len(np.unique(groups)), largest_class)) < 2:
        raise InputError(
            f"{description} has too few different texts to cross-validate. "
            "Add rows, or a test split."
        )
    return folds(rows, labels, min(possible, problem.protocol.kfold), groups=groups)


def _tested(
    problem: Problem, train: np.ndarray, dev: np.ndarray | None, test: np.ndarray
) -> Outcome:
    """One model's outcome, with scores from 0 to 1. Nothing of it is fitted to `test`."""
    splits = [train, test] if dev is None else [train, test, dev]
    built = matrices(problem.features, splits, problem.protocol.standardise)
    training, testing, *developing = map(Examples, built, (problem.targets[s] for s in splits))
    if dev is None:
        cuts = inner_cuts(training.y if problem.classes else None, problem.groups_of(train))
        trials = [(training.take(kept), training.take(held)) for kept, held in cuts]
        held_out = [train[held] for _, held in cuts]
    else:
        trials, held_out = [(training, developing[0])], [dev]
    tuned = tune(_blank(problem, training), training, trials)
    predictions = tuned.model.predict(testing.x)
    return Outcome(
        _score(problem, tuned.held_out, held_out) if trials else None,
        problem.score(predictions, test),
        predictions,
        losses=tuned.model.losses(testing) if problem.classes else None,
        warnings=tuned.warnings,
    )


def _blank(problem: Problem, training: Examples) -> Any:
    width = training.x.shape[1]
    if training.y.ndim == 2:
        return Labelwise.blank(training.y, width)
    if problem.classes:
        return Logistic.blank(problem.classes, width)
    return Binned.blank(training.y, width)


def _score(
    problem: Problem, predictions: Sequence[np.ndarray], rows: Sequence[np.ndarray]
) -> float:
    """Classes are pooled over folds. Correlations are averaged: each model has its own scale."""
    if problem.classes:
        return problem.score(np.concatenate(predictions), np.concatenate(rows))
    return float(np.mean(list(map(problem.score, predictions, rows))))
