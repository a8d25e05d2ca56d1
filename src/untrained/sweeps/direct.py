"""Requests that are scored in this process, with no store: `untrained.evaluate`."""

import os
from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd

from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder
from untrained.errors import warn
from untrained.evaluation.budget import Budget
from untrained.evaluation.loop import Loop
from untrained.evaluation.trial import Scores, Trial
from untrained.probes.protocol import SENTEVAL_SEED, protocol_from
from untrained.results.cell import Cell, Setup
from untrained.results.store import Result
from untrained.settings import checked, checked_seed
from untrained.sweeps.parts import Parts
from untrained.sweeps.provenance import result_of
from untrained.sweeps.request import Request
from untrained.tasks.sources import data_source, load_tasks


def evaluate(
    encoder: Any,
    tasks: Any = "downstream",
    *,
    data: str | os.PathLike[str] | None = None,
    protocol: str | Mapping[str, Any] = "paper",
    seed: int | None = None,
    train_size: int | None = None,
    shots: int | None = None,
) -> pd.DataFrame:
    """Returns a row for each task and metric, with the columns task, metric, dev, test, coverage.

    encoder   one of ours, or any object whose `encode` takes a list of strings
    tasks     a suite, a task's name, a table's path, a DataFrame, a dict that names a table's
              columns (a DataFrame goes under "frame"), or a list of these
    data      SentEval's data folder, or "demo"; by default tasks are downloaded
    protocol  "paper", "prototyping", "converged", or a dict of what differs from the paper's
    seed      the classifier's; by default the encoder's own, else SentEval's 1111
    train_size, shots    train on so many rows, or so many of each class, drawn with `seed`

    An encoder with `fit` is copied, and the copy is fitted on each task's training sentences.
    """
    model, settings = as_encoder(encoder).copy_to_fit(), protocol_from(protocol)
    seed = getattr(model, "seed", SENTEVAL_SEED) if seed is None else checked_seed(seed)
    budget = Budget(checked(Budget, "train_size", train_size), checked(Budget, "shots", shots))
    loaded = load_tasks(tasks, data_source(data))
    request = Request([model], loaded, [settings], [seed], budgets=[budget])
    records = [
        (trial.task.name, metric, *values, scores.coverage)
        for trial, scores in score_here(request).items()
        for metric, values in scores.metrics.items()
    ]
    table = pd.DataFrame(records, columns=["task", "metric", "dev", "test", "coverage"])
    return table.astype({"dev": float, "coverage": float})


def score_here(request: Request) -> dict[Trial, Scores]:
    """The scores of the request's encoders that are objects, in the request's order."""
    evaluator = request.evaluator.make("evaluator")
    objects = [one for one in request.encoders if isinstance(one, Encoder)]
    if not objects:
        return {}
    for case in product(request.tasks, request.protocols, request.budgets):
        evaluator.check(*case)
    beside = None
    if request.beside:
        rest = {"seed": request.seeds[0], "device": request.machine.device}
        beside, _ = Parts().encoder(request.beside.as_config() | rest)
    scored: dict[Trial, Scores] = {}

    def done(trial: Trial, scores: Scores) -> None:
        scored[trial] = scores
        for message in scores.warnings:
            warn(f"{trial.task.name}: {message}.")

    cases = list(product(request.tasks, request.protocols, request.seeds, request.budgets))
    for encoder in objects:
        trials = [Trial(encoder, *case, beside) for case in cases]
        scored |= dict.fromkeys(trials, Scores())  # holds their places
        Loop(evaluator, request.machine, done).run(trials)
    return scored


def results_here(request: Request) -> list[Result]:
    """The same as results. An object has no identity, so they belong to no sweep and no store."""
    results = []
    for trial, scores in score_here(request).items():
        protocol, task = trial.budget.added_to(trial.protocol.identity), trial.task
        setup = Setup(
            trial.encoder.name, {}, {}, protocol, request.evaluator.name, trial.seed, False
        )
        results.append(result_of(Cell(setup, task.name, "file", ""), trial, scores))
    return results
