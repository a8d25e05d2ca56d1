import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from untrained.probes.blas import threads_for
from untrained.probes.converged import ConvergedClassifier
from untrained.probes.features import Features
from untrained.probes.few_shot import few_shot_predictions

ROWS = np.arange(60)
VECTORS = np.random.default_rng(0).standard_normal((60, 5), np.float32)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def converged():
    ConvergedClassifier().fit(VECTORS, ROWS % 2)


def few_shot():
    features = Features(torch.tensor(VECTORS), ROWS, ROWS)
    few_shot_predictions(features, ROWS % 2, [ROWS[:40]], ROWS[40:], False)


@pytest.mark.parametrize("train", [converged, few_shot])
def test_a_small_fit_has_one_thread_and_gives_the_others_back(train, monkeypatch):
    seen, fit = set(), LogisticRegression.fit

    def watched(*arguments, **options):
        seen.update(blas_threads())
        return fit(*arguments, **options)

    monkeypatch.setattr(LogisticRegression, "fit", watched)
    with threadpool_limits(2, "blas"):
        train()
        assert (seen, blas_threads()) == ({1}, {2})


def test_a_large_fit_keeps_its_threads():
    with threadpool_limits(2, "blas"), threads_for(10**9):
        assert blas_threads() == {2}
