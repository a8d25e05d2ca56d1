"""Requests that are scored in this process, with no store: `untrained.evaluate`."""

import os
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import pandas as pd

from untrained.encoders.adapters.derived import sources_of
from untrained.encoders.adapters.foreign import as_encoder
from untrained.errors import warn
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.loop import Loop
from untrained.evaluation.trial import Scores, Trial
from untrained.evaluation.usage import check_fusable
from untrained.probes.protocol import SENTEVAL_SEED
from untrained.progress import say
from untrained.results.caveats import shown_metrics
from untrained.results.cell import Cell, Setup
from untrained.results.store import Result
from untrained.settings import checked, checked_seed
from untrained.sweeps.automatic import AUTO, by_protocol, protocol_choice
from untrained.sweeps.provenance import result_of
from untrained.sweeps.request import Blueprint, Request
from untrained.sweeps.sending import to_be_sent
from untrained.tasks.sources import data_source, load_tasks


def evaluate(
    encoder: Any,
    tasks: Any = "downstream",
    *,
    data: str | os.PathLike[str] | None = None,
    protocol: str | Mapping[str, Any] = AUTO,
    seed: int | None = None,
    train_size: int | None = None,
    shots: int | None = None,
) -> pd.DataFrame:
    """Returns a row for each task and metric: task, metric, dev, test, coverage, protocol, caveat.

    encoder   one of ours, or any object whose `encode` takes a list of strings
    tasks     a suite, a task's name, "mteb:NAME", a table's or BEIR folder's path, a DataFrame, a
              Dataset, a dict of a table's settings (a DataFrame goes under "frame"), or a list
    data      SentEval's data folder, or "demo"; by default tasks are downloaded
    protocol  "paper", "prototyping", "converged", "mteb", or a dict of changes to the paper's;
              "auto" is "paper" on SentEval's tasks, "mteb" on MTEB's, and else "converged"
    seed      the classifier's; by default the encoder's own, else SentEval's 1111
    train_size, shots    train on so many rows, or so many of each class, drawn with `seed`

    An encoder with `fit` is copied, and the copy is fitted on each task's training sentences.
    Where SentEval's regression fails to fit, `test` is NaN and `caveat` says "failed fit".
    """
    model, choice = as_encoder(encoder).copy_to_fit(), protocol_choice(protocol)
    own_seed = getattr(sources_of(model)[0], "seed", SENTEVAL_SEED)
    seed = own_seed if seed is None else checked_seed(seed)
    budget = Budget(checked(Budget, "train_size", train_size), checked(Budget, "shots", shots))
    loaded = load_tasks(tasks, data_source(data))
    for line in to_be_sent([(model, loaded)]):
        say(line)
    requests = [
        Request([model], own, [settings], [seed], budgets=[budget])
        for settings, own in by_protocol(loaded, choice, budget)
    ]
    scored = [pair for own in score_here(*requests) for pair in own.items()]
    table = pd.DataFrame([row for pair in scored for row in _rows(*pair)])
    return table.astype({"dev": float, "test": float, "coverage": float})


def _rows(trial: Trial, scores: Scores) -> Iterator[dict[str, Any]]:
    is_fitted = kind_of(trial.task, trial.protocol).has_classifier
    for metric in shown_metrics(as_result(trial, scores)):
        yield {
            "task": trial.task.name,
            "metric": metric["name"],
            "dev": metric["dev"],
            "test": metric["test"],
            "coverage": scores.coverage,
            "protocol": trial.protocol.label if is_fitted else "",
            "caveat": metric["caveat"],
        }


def score_here(*requests: Request) -> list[dict[Trial, Scores]]:
    """For each request, the scores of its encoders that are objects.

    An encoder that several requests name, also compressed or as a first part, reads a task once.
    """
    planned = [_trials(request) for request in requests]
    passes: dict[Any, tuple[Request, list[Trial]]] = {}
    for request, trials in zip(requests, planned, strict=True):
        for trial in trials:
            key = sources_of(trial.encoder)[0], request.evaluator.name, request.machine
            passes.setdefault(key, (request, []))[1].append(trial)
    scored: dict[Trial, Scores] = {}

    def done(trial: Trial, scores: Scores) -> None:
        scored[trial] = scores
        for message in scores.warnings:
            warn(f"{trial.task.name}: {message}.")

    for request, trials in passes.values():
        Loop(request.evaluator.make("evaluator"), request.machine, done).run(trials)
    return [{trial: scored[trial] for trial in trials} for trials in planned]


def _trials(request: Request) -> list[Trial]:
    objects = [one for one in request.encoders if not isinstance(one, Blueprint)]
    if not objects:
        return []
    request.check()
    for task, encoder in product(request.tasks, objects):
        check_fusable(task, encoder)
    cases = product(objects, request.tasks, request.protocols, request.seeds, request.budgets)
    return [Trial(*case) for case in cases]


def as_result(trial: Trial, scores: Scores) -> Result:
    """An object has no identity, so its result belongs to no sweep and no store."""
    protocol = trial.budget.added_to(trial.protocol.identity)
    setup = Setup(trial.encoder.name, {}, {}, protocol, "", trial.seed, trial.task.is_synthetic)
    return result_of(Cell(setup, trial.task.name, "", ""), trial, scores)
