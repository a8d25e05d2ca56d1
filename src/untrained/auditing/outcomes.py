"""Two models row by row: the rows' own scores, and who wins each."""

import math
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from untrained.auditing.pairs import Case, Pair, Record
from untrained.auditing.runs import Run

if TYPE_CHECKING:
    from untrained.evaluation.kinds.base import Kind

OUTCOMES = ("wins", "ties", "losses")
TIE = 1e-3  # points; stored predictions have seven digits


def rivals(case: Case) -> dict[str, tuple[list[Run], Pair]]:
    """The runs of the best baseline and of the base model, each with its pair."""
    found = {"baseline": (case.baselines[case.best.model], case.best.pair)}
    return found | ({"base": (case.runs("base"), case.base)} if case.base else {})


def row_scores(kind: "Kind", runs: Sequence[Run]) -> np.ndarray | None:
    """[runs, tested rows], if the rows have scores of their own in every run."""
    each = [own for run in runs if (own := kind.row_scores(run.predictions)) is not None]
    return np.array(each) if runs and len(each) == len(runs) else None


def outcomes(case: Case, other: Sequence[Run], prefix: str = "") -> Record:
    """The rows that the encoder wins, ties and loses, on average over every run against every run.

    Comparing the rows' mean scores instead would count one bad seed in five as a whole loss.
    """
    ours, theirs = (row_scores(case.resampler.kind, runs) for runs in (case.own, other))
    counts = [math.nan] * 3
    if ours is not None and theirs is not None:
        leads = (first - second for first, second in product(ours, theirs))
        each = [[(d > TIE).sum(), (abs(d) <= TIE).sum(), (d < -TIE).sum()] for d in leads]
        counts = np.mean(each, 0).tolist()
    return {prefix + name: count for name, count in zip(OUTCOMES, counts, strict=True)}
