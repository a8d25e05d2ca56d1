"""The way into this package: a problem and its splits -> an outcome."""

from dataclasses import replace

import numpy as np

from untrained.errors import InputError
from untrained.probes.backends import backend_for
from untrained.probes.fitting import Problem
from untrained.probes.schemes import Outcome, Validation
from untrained.probes.underfitting import underfitting


def validate(
    problem: Problem,
    train: np.ndarray,
    dev: np.ndarray | None,
    test: np.ndarray | None,
    description: str,
    unpenalised: bool = False,
) -> Outcome:
    """Scores the problem by the scheme that fits its splits, on the fastest back end for it.

    The splits are row numbers in ascending order. With no `test`, every row of `train` is tested
    in turn. `description` labels the progress bar. `unpenalised` is SentEval's rule for SNLI,
    which the converged classifier does not follow.
    """
    if problem.protocol.converged:
        from untrained.probes.converged.scheme import validate_converged  # slow to import

        return validate_converged(problem, train, dev, test, description)
    if problem.features.sparse or problem.features.blocks:
        raise InputError(
            f"{description}: SentEval's classifier takes one dense vector for each sentence. "
            "Sparse or joined features need protocol=converged."
        )
    validation = Validation(problem, backend_for(problem), description, unpenalised)
    outcome = validation.run(train, dev, test)
    return replace(outcome, warnings=underfitting(problem, train, test, outcome))
