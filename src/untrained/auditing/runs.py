"""One model's score on one task under one seed, from the store or computed on the spot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from untrained.encoders.base import Encoder
from untrained.errors import UntrainedError
from untrained.evaluation.api import score_tasks
from untrained.evaluation.scoring import tested_splits
from untrained.probes.protocol import Protocol
from untrained.results.store import Store, unpack
from untrained.results.tuning import PAPER_SEEDS
from untrained.sweeps.plan import Work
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


def tested_targets(task: Task) -> np.ndarray:
    return np.concatenate([task.splits[name].targets for name in tested_splits(task)])


def stored_run(model: str, work: Work, store: Store) -> Run:
    cell, result = work.cell, store.read(work.cell.id)
    if result is None:
        raise UntrainedError(f"The result of {cell.describe()} has gone. Run the audit again.")
    standardised, main = cell.setup.protocol["standardise"], result.metrics[0]
    scores = main["dev"], main["test"], unpack(result.predictions)
    redrawn = cell.setup.encoder != "boe" or cell.setup.vectors.get("name") == "random"
    stored = result.coverage, cell.id, redrawn
    return Run(standardised, cell.task, model, cell.setup.seed, *scores, *stored)


def runs_of_object(
    encoder: Encoder, tasks: Sequence[Task], protocols: Sequence[Protocol]
) -> Iterator[Run]:
    """An object has no identity under which to store it. The seeds are its classifier's."""
    classifiers = [(protocol, seed) for protocol in protocols for seed in PAPER_SEEDS]
    for task, (all_scores, coverage) in score_tasks(encoder, tasks, classifiers).items():
        for (protocol, seed), scores in zip(classifiers, all_scores, strict=True):
            assert scores.predictions is not None
            values = *scores.main, scores.predictions, coverage
            yield Run(protocol.standardise, task.name, ENCODER, seed, *values)


def majority_runs(task: Task, protocols: Sequence[Protocol]) -> Iterator[Run]:
    """Always the commonest class of the training rows. Tasks with scores have no such guess."""
    if task.kind != "classes":
        return
    train, targets = task.splits["train"], tested_targets(task)
    guess = np.bincount(train.targets).argmax()
    dev, test = (
        100 * float(np.mean(own == guess))
        for own in (task.splits.get("dev", train).targets, targets)
    )
    predictions = np.full(len(targets), guess)
    for protocol in protocols:
        for seed in PAPER_SEEDS:
            yield Run(protocol.standardise, task.name, MAJORITY, seed, dev, test, predictions)
