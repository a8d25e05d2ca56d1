"""Generated problems for the back ends."""

from dataclasses import replace

import numpy as np
import torch

from untrained.probes.features import INFERENCE, PAIR, SINGLE, Features
from untrained.probes.fitting import Problem
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Validation

QUICK = Protocol(kfold=3, tenacity=2, epoch_size=2, max_epoch=30, optim="adam,lr=0.01")
TRAIN, DEV, TEST = np.split(np.arange(345), [193, 270])  # three folds straddle 128 rows


def generated(classes, width=21, parts=SINGLE, protocol=QUICK, seed=7):
    """A problem that is learnable but noisy, and its features written out by hand."""
    draw = np.random.default_rng(width)
    vectors = torch.from_numpy(draw.standard_normal((400, width), np.float32))
    vectors[:, 0] = 0.5  # a constant feature
    first, second = draw.integers(400, size=(2, 345))
    u, v = vectors[first], vectors[second]
    by_parts = {SINGLE: [u], PAIR: [abs(u - v), u * v], INFERENCE: [u, v, u * v, abs(u - v)]}
    x = torch.cat(by_parts[parts], dim=1)
    hidden = (x - x.mean(0)).numpy() @ draw.standard_normal((x.shape[1], classes or 1))
    hidden = hidden / hidden.std() + draw.standard_normal(hidden.shape) / 2
    y = hidden.argmax(1) if classes else (2.5 + hidden[:, 0]).clip(0, 5)
    problem = Problem(Features(vectors, first, second, parts), y, classes, protocol, seed)
    return problem, *((x[rows], y[rows]) for rows in (TRAIN, DEV, TEST))


def run(problem, backend, dev=DEV, test=TEST):
    return Validation(problem, backend, "test").run(TRAIN, dev, test)


def assert_same(outcome, expected):
    assert (outcome.dev, outcome.test) == expected[:2]
    assert np.array_equal(outcome.predictions, expected[2])


def on_gpu(problem):
    vectors = problem.features.vectors.cuda()
    return replace(problem, features=replace(problem.features, vectors=vectors))
