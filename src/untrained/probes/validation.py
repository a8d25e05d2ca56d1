"""The way into this package: a problem and its splits -> an outcome."""

import numpy as np

from untrained.probes.fitting import Problem
from untrained.probes.schemes import Outcome, Validation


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
    in turn. `description` labels the progress bar. `unpenalised` is SentEval's rule for SNLI.
    """
    from untrained.probes.backends import backend_for  # slow to import, and planning needs none

    return Validation(problem, backend_for(problem), description, unpenalised).run(train, dev, test)
