import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.estimator_checks import check_estimator

from tests.texts import sentences
from untrained import NGrams, UntrainedError, evaluate
from untrained.probes.converged import ConvergedClassifier
from untrained.probes.failures import NOT_CONVERGED
from untrained.probes.features import INFERENCE, PAIR, SINGLE, Features
from untrained.probes.fitting import Problem
from untrained.probes.protocol import Protocol
from untrained.probes.validation import validate

CONVERGED = Protocol.named("converged")
ROWS = np.arange(900)
TRAIN, DEV, TEST = np.split(ROWS, [240, 400])
SCHEMES = {"split": (TRAIN, DEV, TEST), "folds": (TRAIN, None, TEST), "nested": (ROWS, None, None)}
FINE_GRID = np.logspace(-1, 3, 33)


def generated(classes, parts=SINGLE, seed=0, width=30):
    """A problem that is learnable but noisy. Its vectors are half zeros, and not centred."""
    draw = np.random.default_rng(seed)
    vectors = draw.standard_normal((500, width), np.float32).clip(0) * draw.uniform(0.3, 3, width)
    features = Features(torch.tensor(vectors).float(), *draw.integers(500, size=(2, 900)), parts)
    hidden = plain_matrix(features, ROWS)
    hidden = hidden @ draw.standard_normal((hidden.shape[1], classes or 1))
    hidden = hidden / hidden.std() + draw.standard_normal(hidden.shape) / 2
    targets = hidden.argmax(1) if classes else 40 + 10 * hidden[:, 0].clip(-2, 2)
    return Problem(features, targets, classes, CONVERGED, 0)


def with_vectors(problem, vectors):
    return replace(problem, features=replace(problem.features, vectors=vectors))


def run(problem, scheme="split"):
    return validate(problem, *SCHEMES[scheme], "test")


def plain_matrix(features, train, standardise=False):
    vectors = features.vectors.double().numpy()
    u, v = vectors[features.first], vectors[features.second]
    mean = (u[train] + v[train]).mean(0) / 2
    u, v = u - mean, v - mean
    parts = {SINGLE: [u], PAIR: [abs(u - v), u * v], INFERENCE: [u, v, u * v, abs(u - v)]}
    parts = [part - part[train].mean(0) for part in parts[features.parts]]
    x = np.hstack([part / part[train].std(0 if standardise else None) for part in parts])
    return x / np.sqrt(x.shape[1])


def plain_logistic(x, y, train, cuts):
    """Tries every C of a fine grid from a cold start, in double precision."""

    def fit(c, rows):
        return LogisticRegression(C=c, solver="newton-cholesky", tol=1e-8).fit(x[rows], y[rows])

    def loss(c):
        return sum(log_loss(y[held], fit(c, kept).predict_proba(x[held])) for kept, held in cuts)

    return fit(min(FINE_GRID, key=loss), train)


@pytest.mark.parametrize(
    ("classes", "parts", "scheme", "standardise"),
    [(2, SINGLE, "folds", False), (3, PAIR, "split", False), (2, INFERENCE, "split", True)],
)
def test_classes_agree_with_a_plain_grid_search(classes, parts, scheme, standardise):
    problem = replace(
        generated(classes, parts), protocol=replace(CONVERGED, standardise=standardise)
    )
    x, y = plain_matrix(problem.features, TRAIN, standardise), problem.targets
    inner = StratifiedKFold(3, shuffle=True, random_state=1111).split(TRAIN, y[TRAIN])
    model = plain_logistic(x, y, TRAIN, [(TRAIN, DEV)] if scheme == "split" else list(inner))
    outcome = run(problem, scheme)
    bits = -np.log2(model.predict_proba(x[TEST])[np.arange(len(TEST)), y[TEST]])
    assert np.mean(outcome.predictions == model.predict(x[TEST])) >= 0.99
    assert outcome.test == pytest.approx(100 * np.mean(outcome.predictions == y[TEST]))
    assert outcome.losses.mean() == pytest.approx(bits.mean(), abs=0.01)
    assert not outcome.warnings


def test_scores_agree_with_a_plain_grid_search():
    problem = generated(None, PAIR, width=10)
    x, y = plain_matrix(problem.features, TRAIN), problem.targets
    values = np.percentile(y[TRAIN], [0, 25, 50, 75, 100])
    shares = np.concatenate([np.interp(y[TRAIN], values, peak) for peak in np.eye(5)])
    copies = np.tile(x[TRAIN], (5, 1)), np.repeat(range(5), len(TRAIN)), shares
    models = [LogisticRegression(C=c, solver="newton-cholesky", tol=1e-8) for c in FINE_GRID]
    predictions = [model.fit(*copies).predict_proba(x) @ values for model in models]
    best = min(predictions, key=lambda each: np.mean((each - y)[DEV] ** 2))
    outcome = run(problem)
    ours, plain = (np.mean((each - y[TEST]) ** 2) for each in (outcome.predictions, best[TEST]))
    assert ours == pytest.approx(plain, rel=0.02)
    assert outcome.test == pytest.approx(np.corrcoef(best[TEST], y[TEST])[0, 1], abs=0.002)
    assert outcome.dev == pytest.approx(np.corrcoef(best[DEV], y[DEV])[0, 1], abs=0.002)
    assert outcome.losses is None


def test_scores_may_have_any_unit_or_be_constant():
    problem = generated(None)
    outcome, moved = run(problem), run(replace(problem, targets=1e6 * problem.targets - 3e7))
    np.testing.assert_allclose((moved.predictions + 3e7) / 1e6, outcome.predictions, atol=0.02)
    assert set(run(replace(problem, targets=np.full(900, 2.5))).predictions) == {2.5}


@pytest.mark.parametrize("as_sparse", [False, True])
def test_the_final_model_has_converged(as_sparse):
    problem = generated(3)
    raw, y = problem.features.take(ROWS).numpy(), problem.targets
    raw = sparse.csr_matrix(raw) if as_sparse else raw
    ours, x = ConvergedClassifier().fit(raw[TRAIN], y[TRAIN]), plain_matrix(problem.features, TRAIN)
    exact = LogisticRegression(C=ours.C_, solver="newton-cholesky", tol=1e-10)
    expected = exact.fit(x[TRAIN], y[TRAIN]).predict_proba(x[TEST])
    np.testing.assert_allclose(ours.predict_proba(raw[TEST]), expected, atol=2e-3)


def assert_same_scores(outcome, expected, classes):
    points = 1 if classes else 100
    assert points * abs(outcome.test - expected.test) <= 0.2 + 1e-9
    assert points * abs(outcome.dev - expected.dev) <= 0.2 + 1e-9


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("classes", "parts"), [(2, SINGLE), (4, PAIR), (3, INFERENCE), (None, SINGLE), (None, PAIR)]
)
def test_scale_and_origin_change_no_score(scheme, classes, parts):
    draw = np.random.default_rng([len(scheme), classes or 0, len(parts)])
    problem = generated(classes, parts, draw.integers(999), width=10)
    protocol = replace(CONVERGED, kfold=2, standardise=draw.random() < 0.3)
    problem = replace(problem, protocol=protocol)
    shift = torch.tensor(draw.normal(20, 10, 10)).float()
    scale = float(draw.choice([0.01, 100, 1e-20, 1e20]))
    moved = with_vectors(problem, (problem.features.vectors + shift) * scale)
    assert_same_scores(run(moved, scheme), run(problem, scheme), classes)


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize(("classes", "parts"), [(2, SINGLE), (3, INFERENCE), (None, PAIR)])
def test_sparse_vectors_score_as_dense_ones(classes, parts, standardise):
    problem = generated(classes, parts)
    problem = replace(problem, protocol=replace(CONVERGED, standardise=standardise))
    vectors = sparse.csr_matrix(100 * problem.features.vectors.numpy())
    before = vectors.copy()
    assert_same_scores(run(with_vectors(problem, vectors)), run(problem), classes)
    assert (vectors != before).nnz == 0


@pytest.mark.parametrize("classes", [2, None])
def test_sparse_vectors_are_never_made_dense(classes):
    problem, width = generated(classes, PAIR), 50_000
    vectors = sparse.random(500, width, 2e-4, "csr", np.float32, np.random.default_rng(0))
    blocks = replace(problem.features, vectors=vectors), problem.features
    tracemalloc.start()
    run(replace(problem, features=replace(blocks[0], blocks=blocks)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(TRAIN) * width / 2


def test_the_seed_changes_nothing():
    problem = generated(3)
    first, second = (run(replace(problem, seed=seed), "nested") for seed in (0, 1))
    np.testing.assert_equal(vars(first), vars(second))


def test_nothing_is_fitted_to_the_tested_rows():
    problem = generated(3, PAIR)
    outcome = run(problem, "nested")
    fold = outcome.folds[0]
    expected = validate(problem, np.setdiff1d(ROWS, fold), None, fold[:20], "")
    np.testing.assert_allclose(outcome.losses[fold[:20]], expected.losses, atol=1e-5)


def test_joined_features_add_their_bits_at_any_scale():
    problem = generated(3)
    noise = replace(problem.features, vectors=torch.randn(500, 9, generator=torch.Generator()))

    def bits(*others):
        return run(replace(problem, features=replace(noise, blocks=(noise, *others)))).losses.mean()

    tiny = replace(problem.features, vectors=sparse.csr_matrix(problem.features.vectors / 1e4))
    assert bits() > 1.5 > 1 > bits(problem.features) == pytest.approx(bits(tiny), abs=1e-3)


def clustered(labels, classes):
    vectors = np.eye(classes)[labels] + np.random.default_rng(0).normal(0, 0.1, (900, classes))
    return Problem(
        Features(torch.tensor(vectors).float(), ROWS, ROWS), labels, classes, CONVERGED, 0
    )


@pytest.mark.parametrize(("shots", "has_dev"), [(1, False), (2, True), (4, True)])
def test_a_few_rows_of_each_class_are_enough(shots, has_dev):
    outcome = validate(clustered(ROWS % 30, 30), ROWS[: 30 * shots], None, TEST, "")
    assert outcome.test > 99 and not outcome.warnings
    assert (outcome.dev is not None) == has_dev


@pytest.mark.parametrize("train", [[0], [0, 1], [0, 1, 2, 4, 8], [1, 3, 5, 7, 9, 11]])
def test_a_class_that_training_lacks_is_never_predicted_and_costs_finite_bits(train):
    outcome = validate(clustered(ROWS % 4, 4), np.array(train), None, TEST, "")
    unseen = ~np.isin(TEST % 4, np.array(train) % 4)
    assert set(outcome.predictions) <= set(np.array(train) % 4)
    np.testing.assert_allclose(outcome.losses[unseen], np.log2(len(train) + 4))


@pytest.mark.parametrize("rows", [2, 5, 20])
def test_a_few_scores_are_enough(rows):
    outcome = validate(generated(None), ROWS[:rows], None, TEST, "")
    assert np.isfinite(outcome.predictions).all() and (outcome.dev is None) == (rows < 6)


def test_nested_folds_are_as_many_as_the_rows_allow():
    problem = clustered(ROWS % 4, 4)
    outcome = validate(problem, ROWS[:12], None, None, "")
    assert (len(outcome.folds), outcome.test) == (3, 100)
    with pytest.raises(UntrainedError, match="tiny has too few different texts"):
        validate(problem, ROWS[:4], None, None, "tiny")


@pytest.mark.parametrize("vectors", [torch.full((500, 3), 0.1), sparse.csr_matrix((500, 3))])
def test_constant_features_give_the_guessing_level(vectors):
    problem = with_vectors(generated(3, PAIR), vectors)
    outcome = run(problem)
    (guess,), counts = set(outcome.predictions), np.bincount(problem.targets[TRAIN])
    assert counts[guess] == counts.max()  # two classes tie
    assert run(with_vectors(generated(None, PAIR), vectors)).test == 0


def test_a_solver_that_runs_out_of_steps_and_a_penalty_at_the_edge_are_reported(monkeypatch):
    monkeypatch.setattr("untrained.probes.converged.search.STEPS", range(-1, 2))
    assert run(clustered(ROWS % 4, 4)).warnings == [
        f"{NOT_CONVERGED}: the best penalty is the weakest tried, C=4"
    ]
    monkeypatch.setattr("untrained.probes.converged.models.MOST_ITERATIONS", 1)
    for classes in (3, None):
        assert "did not converge" in run(generated(classes)).warnings[0]


def test_a_model_that_fits_its_training_rows_with_the_weakest_penalty_is_not_underfitted():
    # Most n-grams of a row are its own, so the held-out loss falls as long as the weights grow.
    labels, splits = np.arange(90) % 2, ["train"] * 60 + ["test"] * 30
    texts = [f"{text} {'ab'[label]}" for text, label in zip(sentences(90), labels, strict=True)]
    scores = evaluate(NGrams(), pd.DataFrame({"text": texts, "label": labels, "split": splits}))
    assert scores.loc[0, ["test", "caveat"]].tolist() == [100, ""]


def test_the_estimator_is_the_protocols_classifier():
    problem, names = generated(3), np.array(["a", "b", "c"])
    problem = replace(problem, groups=problem.features.first)
    x = problem.features.take(ROWS).numpy()
    model = ConvergedClassifier().fit(
        x[TRAIN], names[problem.targets[TRAIN]], problem.groups[TRAIN]
    )
    model, outcome = pickle.loads(pickle.dumps(model)), run(problem, "folds")
    assert np.array_equal(model.predict(x[TEST]), names[outcome.predictions])
    assert np.array_equal(model.predict(sparse.csr_matrix(x[TEST])), model.predict(x[TEST]))
    wanted = model.predict_proba(x[TEST])[np.arange(len(TEST)), problem.targets[TEST]]
    np.testing.assert_allclose(-np.log2(wanted), outcome.losses, atol=1e-9)


@pytest.mark.slow
def test_the_estimator_follows_scikit_learns_rules():
    results = check_estimator(ConvergedClassifier(), on_skip=None, on_fail=None)
    assert [each for each in results if each["status"] == "failed"] == []
    assert len(results) > 40
