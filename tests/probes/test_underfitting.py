import numpy as np
import pytest
import torch

from untrained.probes.failures import STOPPED_EARLY
from untrained.probes.features import PAIR, Features
from untrained.probes.fitting import Problem
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Outcome
from untrained.probes.underfitting import underfitting


@pytest.mark.parametrize(
    ("count", "correlation", "warned"), [(1000, 0.55, True), (1000, 0.95, False), (20, 0.55, False)]
)
def test_a_regression_far_behind_the_pairs_distance_is_noticed(count, correlation, warned):
    rows, scores = np.arange(count), np.random.default_rng(0).uniform(1, 5, count)
    vectors = torch.tensor(np.concatenate([scores, np.full(count, 5)])[:, None]).float()
    problem = Problem(Features(vectors, rows, rows + count, PAIR), scores, None, Protocol(), 0)
    found = underfitting(problem, rows, rows, Outcome(None, correlation, scores))
    assert [text.startswith(STOPPED_EARLY) for text in found] == [True] * warned
