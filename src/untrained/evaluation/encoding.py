"""From a task's sentences to its features, sharing work between encoders and between tasks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.base import Allocate, Encoder
from untrained.errors import InputError
from untrained.evaluation.batching import batched_splits
from untrained.evaluation.memory import Workspace
from untrained.evaluation.rows import Rows
from untrained.evaluation.usage import as_read
from untrained.probes.features import INFERENCE, PAIR, SINGLE, Features
from untrained.progress import progress
from untrained.tasks.task import Task
from untrained.text import distinct

_LOW_COVERAGE = 0.9
_LARGEST_FEATURE = 1e18  # the product of two must be finite too


def fit_to_task(encoder: Encoder, task: Task) -> None:
    encoder.prepare(task.fitted_on(), list(task.sentences()))


def encode_tasks(
    variants: Sequence[Encoder],
    tasks: Sequence[Rows],
    seed: int,
    scoring_bytes: Callable[[int], int] = lambda width: 0,
    memory_gb: float | None = None,
    lead: Encoder | None = None,
    probe_device: torch.device | None = None,
) -> Iterator[list[Features]]:
    """For each variant, the features of each task. They are valid until the next variant's.

    The variants must have the `shared_identity` of `lead`, whose weights are used, and the tasks
    must have the same sentences. Memory is left for `scoring_bytes(width)`. The features are on
    `probe_device`, by default the encoder's, or on the host if they do not fit there.
    """
    lead, task = lead or variants[0], tasks[0].task
    fit_to_task(lead, task)
    unique, _ = distinct(list(task.sentences()))
    weights, encoding = lead.memory(unique)
    scoring = scoring_bytes(0 if lead.sparse else lead.width)
    space = Workspace(lead.torch_device, weights, memory_gb, probe_device, encoding, scoring)
    allocate = space.allocate
    if lead.batch_order:
        for variant in variants:
            if variant is not lead:
                fit_to_task(variant, task)
            yield [_batch_by_batch(variant, rows, seed, allocate) for rows in tasks]
        return
    place = {sentence: index for index, sentence in enumerate(unique)}
    places = [np.array([place[sentence] for sentence in rows.sentences]) for rows in tasks]
    for vectors in lead.embed_variants(variants, as_read(lead, task, unique), allocate):
        yield [features_of(rows, vectors, own) for rows, own in zip(tasks, places, strict=True)]


def features_of(rows: Rows, vectors: Tensor, places: np.ndarray) -> Features:
    """`vectors[places]` must be the vectors of `rows.sentences`."""
    pair = INFERENCE if rows.task.rules.inference else PAIR
    parts = SINGLE if rows.columns == 1 else pair
    return Features(vectors, places[: len(rows)], places[-len(rows) :], parts)


def _batch_by_batch(encoder: Encoder, rows: Rows, seed: int, allocate: Allocate) -> Features:
    """Whatever the order of the batches, the classifier gets SentEval's row order."""
    vectors = allocate(len(rows.sentences), encoder.width)
    with progress(f"Encoding {rows.task.name}", len(vectors)) as advance:
        for batch in rows.batches(of=batched_splits(encoder, rows, seed)):
            vectors[batch.places] = encoder.embed(batch.sentences).to(vectors.device)
            advance(len(batch.places))
    return features_of(rows, vectors, np.arange(len(vectors)))


def as_dense(features: Features, memory_gb: float | None) -> Features:
    if isinstance(sparse := features.vectors, Tensor):
        return features
    vectors = Workspace(torch.device("cpu"), 0, memory_gb).allocate(*sparse.shape)
    sparse.toarray(out=vectors.numpy())
    return replace(features, vectors=vectors)


def check_finite(features: Features, rows: Rows) -> None:
    if not isinstance(features.vectors, Tensor):  # our sparse features are counts
        return
    largest = torch.maximum(features.vectors.amax(1), -features.vectors.amin(1))  # abs() would copy
    usable = (largest <= _LARGEST_FEATURE).cpu().numpy()  # false for NaN
    if usable.all():
        return
    bad = np.flatnonzero(~usable[np.concatenate([features.first, features.second][: rows.columns])])
    # Not the text, which may be private: an error goes to logs and to MLflow.
    raise InputError(
        f"{rows.task.name}: the features of {len(bad):,} sentences are NaN, infinite or above "
        f"{_LARGEST_FEATURE:g}, such as that in {rows.where(bad % len(rows))}."
    )


def coverage_warnings(coverage: float | None) -> list[str]:
    if coverage is None or coverage >= _LOW_COVERAGE:
        return []
    return [f"the word vectors cover only {coverage:.0%} of its tokens"]
