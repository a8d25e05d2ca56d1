"""Multi-label tasks against scikit-learn, and through sweeps and audits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.multiclass import OneVsRestClassifier

import untrained
from tests.texts import sentences
from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.probes.converged import scheme
from untrained.probes.converged.labelwise import Labelwise
from untrained.probes.converged.models import Examples
from untrained.probes.converged.scaling import VARIANCE, Scaling
from untrained.probes.protocol import Protocol
from untrained.results.store import pack, unpack
from untrained.tasks.tables import task_from_frame

ROWS, NAMES = 600, [*"abcde"]
GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(3, 1, (ROWS, 20)).astype(np.float32) * (GENERATOR.random((ROWS, 20)) < 0.3)
SIGNAL = X @ GENERATOR.normal(size=(20, 5)) + GENERATOR.normal(0, 2, (ROWS, 5))
Y = 1 * (np.diag(np.quantile(SIGNAL, [0.3, 0.6, 0.8, 0.9, 0.95], axis=0)) < SIGNAL)
TEXTS = sentences(ROWS)
SPLITS = np.repeat(["train", "dev", "test"], [300, 100, 200])
FRAME = pd.DataFrame(Y, columns=NAMES).assign(text=TEXTS, split=SPLITS)
PLAIN = {
    "macro_f1": lambda *both, **more: f1_score(
        *both, average="macro", zero_division=np.nan, **more
    ),
    "micro_f1": lambda *both, **more: f1_score(*both, average="micro", **more),
    "accuracy": accuracy_score,
}


class Given:
    def encode(self, texts):
        return X[[*map(TEXTS.index, texts)]]


def one_vs_rest(c):
    return OneVsRestClassifier(LogisticRegression(C=c, tol=1e-10, max_iter=10_000))


def scorer(protocol="converged", **options):
    return kind_of(task_from_frame(FRAME, kind="multilabel", **options), Protocol.named(protocol))


@pytest.mark.parametrize("c", [0.01, 4, 1000])
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_the_models_are_scikit_learns(form, c):
    x = Scaling.of(form(X)).apply(form(X.copy()))
    y = np.column_stack([Y, np.zeros(ROWS, int), np.ones(ROWS, int)])
    ours = Labelwise.blank(y, 20).refitted(Examples(x, y), c, 1e-7)
    theirs = one_vs_rest(c / VARIANCE).fit(x.astype(float), Y).estimators_
    expected = np.array([[*one.coef_[0], *one.intercept_] for one in theirs]).T
    assert ours.converged
    np.testing.assert_allclose(ours.weights[:, :5], expected, atol=2e-3)
    assert (ours.predict(x)[:, 5:] == [0, 1]).all()


def test_scores_are_those_of_one_vs_rest_with_the_penalty_that_dev_chose(monkeypatch):
    tune, tuned = scheme.tune, []
    monkeypatch.setattr(scheme, "tune", lambda *given: tuned.append(tune(*given)) or tuned[-1])
    found = untrained.evaluate(Given(), {"frame": FRAME, "kind": "multilabel"}).set_index("metric")
    train, dev, test = (name == SPLITS for name in ("train", "dev", "test"))
    x = X.astype(float) / np.sqrt(X[train].var(0).sum())
    model = one_vs_rest(tuned[0].c).fit(x[train], Y[train])
    predicted = model.predict(x[test])
    expected = {name: plain(Y[test], predicted) for name, plain in PLAIN.items()}
    expected |= zip(
        map("f1:{}".format, NAMES), f1_score(Y[test], predicted, average=None), strict=True
    )
    assert list(found.index) == list(expected)
    assert dict(found["test"] / 100) == pytest.approx(expected, abs=1e-4)
    on_dev = PLAIN["macro_f1"](Y[dev], model.predict(x[dev]))
    assert found["dev"]["macro_f1"] == pytest.approx(100 * on_dev, abs=0.01)
    other_tests = FRAME.assign(a=np.where(test, 1 - Y[:, 0], Y[:, 0]))
    untrained.evaluate(Given(), {"frame": other_tests, "kind": "multilabel"})
    assert tuned[1].c == pytest.approx(tuned[0].c)


@pytest.mark.parametrize("metric", [*PLAIN, "f1:b"])
def test_an_interval_draws_the_main_metric_again(metric):
    def plain(true, predicted, **more):
        if metric in PLAIN:
            return PLAIN[metric](true, predicted, **more)
        return f1_score(true[:, 1], predicted[:, 1], **more)

    kind = scorer()
    task = replace(kind.task, rules=replace(kind.task.rules, metric=metric))
    assert kind.can_compare(metric)
    way = kind_of(task, kind.protocol).resampling()
    counts = np.random.default_rng(1).poisson([[1.0], [0.05]], (2, 200)) * 1.0
    runs = np.array([way.targets[::-1], way.targets * (Y[:200] == 0)], float)
    expected = [[plain(way.targets, own, sample_weight=w) for own in runs] for w in counts]
    np.testing.assert_allclose(way.metric(counts, runs, way.targets), 100 * np.array(expected))
    assert (unpack(pack(runs[0])) == runs[0]).all()


@pytest.mark.parametrize("protocol", ["converged", "mteb"])
@pytest.mark.parametrize("metric", ["macro_f1", "micro_f1"])
def test_the_guess_is_the_best_constant_answer(metric, protocol):
    every = [np.array([number >> place & 1 for place in range(5)]) for number in range(32)]
    best = max(every, key=lambda own: PLAIN[metric](Y[:300], np.tile(own, (300, 1))))
    kind = scorer(protocol, metric=metric)
    guess, way = kind.guess(), kind.resampling()
    expected = 100 * PLAIN[metric](Y[400:], np.tile(best, (200, 1)))
    again = way.metric(np.ones((1, 200)), guess.predictions[None], way.targets).item()
    assert [guess.main[1], again] == pytest.approx([expected] * 2)


def test_a_budget_draws_rows_of_every_label():
    rows = np.arange(ROWS)
    few, more = (Budget(shots=shots).draw(rows, Y, 0) for shots in (2, 8))
    assert {*few} < {*more} and Y[more].sum(0).min() >= 8 and len(more) <= 6 * 8
    assert Y[Budget(train_size=6).draw(rows, Y, 0)].any(0).all()


@pytest.mark.parametrize(
    ("options", "protocol", "message"),
    [
        ({}, "paper", "predicts one. Use protocol=converged"),
        ({"split": False}, "mteb", "test rows"),
    ],
)
def test_a_protocol_that_cannot_score_it_says_so(options, protocol, message):
    with pytest.raises(InputError, match=message):
        scorer(protocol, **options).check()


def test_ngrams_find_every_topic_of_a_ticket():
    topics = {
        "billing": "my invoice is wrong",
        "delivery": "it is late",
        "login": "I am locked out",
    }
    labels = [[*topics][start:end] for start in range(3) for end in range(start + 1, 4)] * 25
    texts = [f"Ticket {n}: {' and '.join(map(topics.get, own))}" for n, own in enumerate(labels)]
    frame = pd.DataFrame({"text": texts, "labels": [*map(",".join, labels)]})
    found = untrained.evaluate(untrained.NGrams(), {"frame": frame, "kind": "multilabel"})
    assert list(found["test"]) == [100] * 6


def test_an_audit_gives_a_gain_with_its_interval(tmp_path):
    task = {"frame": FRAME, "kind": "multilabel"}
    audit = untrained.audit(Given(), tasks=[task], quick=True, store=tmp_path, out=tmp_path / "out")
    (gain,) = audit.gains[~audit.gains["standardised"]].itertuples()
    assert (gain.metric, gain.verdict) == ("macro_f1", "better")
    assert 0 < gain.low < gain.gain < gain.high
    assert list(audit.classes["class"]) == NAMES
