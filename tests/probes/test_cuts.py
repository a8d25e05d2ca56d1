from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, StratifiedKFold

from untrained import UntrainedError
from untrained.probes import batched
from untrained.probes.cuts import folds, hold_out
from untrained.probes.features import Features
from untrained.probes.fitting import Problem, macro_f1
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Validation
from untrained.probes.validation import validate

QUICK = Protocol(kfold=3, tenacity=2, epoch_size=2, max_epoch=10, optim="adam,lr=0.1")
seeds = st.integers(0, 2**32 - 1)


def problem_of(vectors, targets, classes=2, protocol=QUICK, **more):
    rows = np.arange(len(targets))
    features = Features(torch.tensor(vectors, dtype=torch.float32), rows, rows)
    return Problem(features, targets, classes, protocol, 3, **more)


@given(seeds, st.booleans())
def test_distinct_groups_leave_sentevals_folds_and_cuts(seed, stratified):
    draw = np.random.default_rng(seed)
    rows, groups = np.arange(100, 160), draw.permutation(900)[:60]
    labels = draw.permutation(60) % 3 if stratified else None
    splitter = (StratifiedKFold if stratified else KFold)(4, shuffle=True, random_state=seed)
    expected = [(rows[kept], rows[held]) for kept, held in splitter.split(rows, labels)]
    np.testing.assert_equal(folds(rows, labels, 4, seed), expected)
    np.testing.assert_equal(folds(rows, labels, 4, seed, groups), expected)
    shuffled = rows[np.random.RandomState(seed).permutation(60)]
    np.testing.assert_equal(hold_out(rows, 0.1, seed, groups), (shuffled[6:], shuffled[:6]))


@given(seeds, st.integers(4, 30), st.integers(1, 20))
def test_no_cut_divides_a_group_or_loses_a_row(seed, distinct, classes):
    draw = np.random.default_rng(seed)
    groups = draw.permutation(np.r_[:distinct, draw.integers(distinct, size=40)])
    rows = np.arange(len(groups))
    cuts = folds(rows, draw.integers(classes, size=len(rows)), 4, seed, groups)
    assert sorted(np.concatenate([held for _, held in cuts])) == list(rows)
    for kept, held in [*cuts, hold_out(rows, 0.05, seed, groups)]:
        assert len(kept) and len(held) and sorted([*kept, *held]) == list(rows)
        assert not set(groups[kept]) & set(groups[held])


def test_fewer_groups_than_folds_are_refused():
    with pytest.raises(UntrainedError, match="needs 3 different texts, but has 2"):
        folds(np.arange(10), None, 3, groups=np.arange(10) % 2)


@pytest.mark.parametrize("classes", [2, None])
def test_every_fit_of_sentevals_schemes_keeps_groups_apart(classes):
    groups, seen = np.arange(200) % 40, []

    def recording(problem, fits, advance):
        seen.extend(fits)
        return batched.train(problem, fits, advance)

    problem = problem_of(np.eye(40)[groups], groups % 2, classes, groups=groups)
    Validation(problem, recording, "").run(np.arange(200), None, None)
    assert len(seen) == (12 if classes else 3)
    for fit in seen:
        sides = [set(groups[rows]) for rows in (fit.train, fit.dev, fit.test)]
        assert sum(map(len, sides)) == len(set.union(*sides))


@pytest.mark.parametrize("protocol", [QUICK, Protocol.named("converged")], ids=lambda p: p.label)
def test_repeated_rows_with_random_labels_score_by_chance(protocol):
    draw, groups = np.random.default_rng(0), np.arange(400) % 80
    vectors, labels = draw.standard_normal((80, 100)), draw.permutation(80) % 2
    problem = problem_of(vectors[groups], labels[groups], protocol=protocol)
    assert validate(problem, np.arange(400), None, None, "").test > 85
    outcome = validate(replace(problem, groups=groups), np.arange(400), None, None, "")
    assert max(outcome.dev, outcome.test) < 65


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1))
def test_macro_f1_is_scikit_learns(pairs):
    predictions, targets = np.array(pairs).T
    assert macro_f1(predictions, targets) == pytest.approx(
        f1_score(targets, predictions, average="macro")
    )


@pytest.mark.parametrize(
    "protocol",
    [QUICK, Protocol(kfold=3, usepytorch=False), Protocol.named("converged")],
    ids=lambda protocol: protocol.label,
)
def test_scores_are_in_the_problems_metric(protocol):
    draw = np.random.default_rng(1)
    labels = draw.choice(3, 300, p=[0.8, 0.1, 0.1])
    problem = problem_of(draw.standard_normal((300, 3)) + np.eye(3)[labels], labels, 3, protocol)
    problem = replace(problem, metric="macro_f1")
    train, test = np.split(np.arange(300), [200])
    split, nested = (validate(problem, train, *rest, "") for rest in [(test, test), (None, None)])
    for outcome, rows in ((split, test), (nested, train)):
        expected = 100 * f1_score(labels[rows], outcome.predictions, average="macro")
        assert outcome.test == pytest.approx(expected, abs=0.005)
    assert split.dev == split.test < 70
    assert nested.dev < 70


@pytest.mark.parametrize("test", [np.arange(120, 200), None])
def test_a_classifier_that_stops_before_it_fits_is_pointed_out(test):
    labels = np.arange(200) % 2
    vectors = np.random.default_rng(0).standard_normal((200, 32)) + labels[:, None]

    def outcome(scale, protocol):
        problem = problem_of(scale * vectors, labels, protocol=protocol)
        return validate(problem, np.arange(120), None, test, "")

    patient = Protocol(kfold=3, optim="adam,lr=0.05", epoch_size=100, max_epoch=0)
    short, fitted = outcome(0.001, Protocol(kfold=3)), outcome(1, patient)
    assert short.test < 60 and "protocol=converged" in short.warnings[0]
    assert fitted.test > 85 and not fitted.warnings


def test_sentevals_classifier_refuses_sparse_and_joined_features():
    problem = problem_of(np.eye(20), np.arange(20) % 2)
    for change in ({"vectors": sparse.eye(20, format="csr")}, {"blocks": (problem.features,) * 2}):
        changed = replace(problem, features=replace(problem.features, **change))
        with pytest.raises(UntrainedError, match="need protocol=converged"):
            validate(changed, np.arange(20), None, None, "")
