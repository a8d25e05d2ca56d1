import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from untrained.probes.converged import newton
from untrained.probes.converged.models import Examples, Logistic
from untrained.probes.converged.scaling import VARIANCE


def examples(classes, sparse_width, dense_width):
    """Class 1 has no row, and most sparse columns are empty."""
    generator = np.random.default_rng(classes)
    counts = sparse.random(200, sparse_width, 2e-3, rng=generator)
    x = sparse.hstack([3 * counts, generator.normal(size=(200, dense_width))], "csr", np.float32)
    logits = x @ generator.normal(size=(x.shape[1], classes)) + generator.gumbel(
        size=(200, classes)
    )
    labels = logits.argmax(1)
    return Examples(x, labels + (labels > 0))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("sparse_width", "dense_width"), [(2000, 0), (2000, 8), (0, 8)])
@pytest.mark.parametrize("shares", [None, np.linspace(0.1, 1, 200)], ids=["equal", "weighted"])
def test_it_finds_scikit_learns_optimum(classes, sparse_width, dense_width, shares):
    train = examples(classes, sparse_width, dense_width)
    start = Logistic.blank(classes + 1, train.x.shape[1]).refitted(train, 1000, 1e-3)
    model = start.refitted(train, 30, 1e-7, shares)
    plain = LogisticRegression(C=30 / VARIANCE, solver="newton-cg", tol=1e-9)
    expected = plain.fit(train.x.astype(float), train.y, shares).predict_proba(train.x)
    assert model.converged
    np.testing.assert_allclose(
        model.probabilities(train.x), np.insert(expected, 1, 0, 1), atol=1e-4
    )


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    assert not Logistic.blank(6, 2008).refitted(examples(5, 2000, 8), 30, 1e-6).converged
