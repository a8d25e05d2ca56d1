"""One model's score on one task under one seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.results.store import Result, unpack
from untrained.sweeps.request import SEEDS
from untrained.tasks.task import Task

ENCODER = "encoder"  # the model under audit; any other is a baseline
MAJORITY = "majority class"


@dataclass(frozen=True, eq=False)
class Run:
    standardised: bool
    task: str
    model: str
    seed: int
    dev: float | None
    test: float
    predictions: np.ndarray  # for each tested row, in file order
    coverage: float | None = None
    cell_id: str | None = None
    redrawn: bool = False  # for a baseline: whether another seed gives it other features

    @classmethod
    def of(cls, model: str, result: Result, redrawn: bool = False) -> "Run":
        cell, main = result.cell, result.metrics[0]
        scores = main["dev"], main["test"], unpack(result.predictions), result.coverage
        view, stored = cell.setup.protocol["standardise"], cell.id if result.sweep else None
        return cls(view, cell.task, model, cell.setup.seed, *scores, stored, redrawn)


def majority_runs(task: Task, protocols: Sequence[Protocol]) -> Iterator[Run]:
    for protocol in protocols:
        guess = kind_of(task, protocol).guess()
        for seed in SEEDS if guess.predictions is not None else ():
            yield Run(
                protocol.standardise, task.name, MAJORITY, seed, *guess.main, guess.predictions
            )
