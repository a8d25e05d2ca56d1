"""`untrained.evaluate`: scores an encoder from Python, with no store and no sweep."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import pandas as pd
import torch

from untrained.devices import float32_products
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder
from untrained.encoders.words import WordEncoder
from untrained.errors import InputError, warn
from untrained.evaluation.encoding import (
    check_finite,
    coverage_warnings,
    encode_tasks,
    group_by_sentences,
)
from untrained.evaluation.rows import Rows
from untrained.evaluation.scoring import Scores, check_size, score
from untrained.probes.protocol import SENTEVAL_SEED, Protocol, protocol_from
from untrained.settings import checked_seed
from untrained.tasks.sources import DataSource, DemoData, SentEvalData, find_tasks
from untrained.tasks.tables import task_from_frame
from untrained.tasks.task import Task


def evaluate(
    encoder: Any,
    tasks: Any = "downstream",
    *,
    data: str | os.PathLike[str] | None = None,
    protocol: str | Mapping[str, Any] = "paper",
    seed: int | None = None,
) -> pd.DataFrame:
    """Returns a row for each task and metric, with the columns task, metric, dev, test, coverage.

    encoder   one of ours, or any object whose `encode` takes a list of strings
    tasks     a suite, a task's name, a table's path, a DataFrame, a dict that names a table's
              columns (a DataFrame goes under "frame"), or a list of these
    data      SentEval's data folder, or "demo"; by default tasks are downloaded
    protocol  "paper", "prototyping", or a dict of settings that differ from the paper's
    seed      the classifier's; by default the encoder's own, else SentEval's 1111

    An encoder with `fit` is copied, and the copy is fitted on each task's training sentences.
    """
    model, settings = copy_to_fit(as_encoder(encoder)), protocol_from(protocol)
    seed = getattr(model, "seed", SENTEVAL_SEED) if seed is None else checked_seed(seed)
    loaded = load_tasks(tasks, data)
    for task in loaded:
        check_size(task, settings)
    records = [
        (task.name, metric, *values, coverage)
        for task, ((scores,), coverage) in score_tasks(model, loaded, [(settings, seed)]).items()
        for metric, values in scores.metrics.items()
    ]
    table = pd.DataFrame(records, columns=["task", "metric", "dev", "test", "coverage"])
    return table.astype({"dev": float, "coverage": float})


def score_tasks(
    encoder: Encoder, tasks: Sequence[Task], classifiers: Sequence[tuple[Protocol, int]]
) -> dict[Task, tuple[list[Scores], float | None]]:
    """Each task's scores under each protocol and seed, from one encoding, and its coverage."""
    scored = {}
    protocols, seeds = zip(*classifiers, strict=True)
    with torch.no_grad(), float32_products():
        for group in group_by_sentences(tasks):
            ordered = [Rows(task) for task in group]
            (all_features,) = encode_tasks([encoder], ordered, protocols, seeds[0])
            coverage = encoder.coverage(group[0].sentences())
            for rows, features in zip(ordered, all_features, strict=True):
                check_finite(features, rows)
                own = [score(rows, features, *classifier) for classifier in classifiers]
                for message in coverage_warnings(coverage) + own[0].warnings:
                    warn(f"{rows.task.name}: {message}.")
                scored[rows.task] = own, coverage
            del all_features, features  # before the next task's are made
    return {task: scored[task] for task in tasks}


def copy_to_fit(encoder: Encoder) -> Encoder:
    """Each task fits the encoder anew, which must not change the caller's."""
    inner = encoder.encoder if isinstance(encoder, Projected) else encoder
    if isinstance(inner, WordEncoder):
        return deepcopy(encoder, {id(inner.vectors): inner.vectors})
    return deepcopy(encoder) if getattr(inner, "_is_fittable", False) else encoder


def load_tasks(tasks: Any, data: str | os.PathLike[str] | None) -> list[Task]:
    root = None if data in (None, "senteval") else str(data)
    source: DataSource = DemoData() if data == "demo" else SentEvalData(root)
    loaded = []
    for item in tasks if isinstance(tasks, list | tuple) else [tasks]:
        if isinstance(item, pd.DataFrame):
            loaded.append(task_from_frame(item))
        elif isinstance(item, Mapping) and "frame" in item:
            loaded.append(task_from_frame(**item))
        else:
            loaded += [reference.read() for reference in find_tasks(item, source)]
    if not loaded:
        raise InputError("The list of tasks is empty.")
    return loaded
