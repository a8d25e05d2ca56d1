"""Scores that say what they seem to: whatever the scale, with repeated rows, with few labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import untrained
from tests.auditing.flawed import Noise
from untrained.cli import main
from untrained.evaluation.budget import Budget
from untrained.probes.protocol import Protocol
from untrained.results.store import Store
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
from untrained.tasks.demo import demo_data_folder
from untrained.tasks.sources import DemoData, load_tasks

CONVERGED = Protocol.named("converged")


class Changed:
    def __init__(self, encoder, scale, shift):
        self.encoder, self.scale, self.shift = encoder, scale, shift

    def encode(self, texts):
        return self.encoder.encode(texts) * self.scale + self.shift


def random_labels(rows=100, copies=1):
    labels = np.random.default_rng(0).choice(["a", "b"], rows)
    return pd.concat(
        [pd.DataFrame({"text": [f"row {n}" for n in range(rows)], "label": labels})] * copies
    )


@pytest.mark.parametrize("task", ["CR", "TREC", "SST2", "MRPC", "SICK-E", "SICK-R", "SNLI"])
def test_scaling_or_shifting_an_encoder_changes_no_converged_score(task, demo_vectors):
    encoder = untrained.BOREP(demo_vectors, dim=24)
    options = {"data": demo_data_folder(100), "protocol": "converged"}
    scores = [
        untrained.evaluate(Changed(encoder, *change), task, **options)["test"][0]
        for change in [(1, 0), (0.01, 0), (100, 0), (1, 5)]
    ]
    assert np.ptp(scores) <= 0.2


@pytest.mark.parametrize("task", ["SST2", "SICK-E"])
def test_a_feature_in_another_unit_does_not_drown_the_rest(task, demo_vectors):
    encoder = untrained.BOREP(demo_vectors, dim=24)
    options = {"data": demo_data_folder(300), "protocol": "converged"}
    scores = [
        untrained.evaluate(Changed(encoder, np.r_[scale, np.ones(23)], 0), task, **options)["test"][
            0
        ]
        for scale in (1, 1e4, 1e8)
    ]
    assert np.ptp(scores) <= 2


@pytest.mark.parametrize("protocol", ["converged", {"kfold": 3}])
def test_noise_cannot_learn_repeated_rows_by_heart(protocol):
    found = untrained.evaluate(Noise(), random_labels(copies=5), protocol=protocol)
    assert found["test"][0] < 65


def test_only_a_table_with_repeated_rows_has_a_new_identity():
    def identity(table):
        (task,) = load_tasks(table, DemoData())
        released = type(task)(task.name, task.kind, task.splits, task.classes)
        return task.fingerprint == released.fingerprint

    assert (identity(random_labels()), identity(random_labels(copies=2))) == (True, False)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_a_table_gets_macro_f1_and_each_classs_f1(metric):
    (task,) = load_tasks({"frame": random_labels(), "metric": metric}, DemoData())
    encoder = untrained.Projected(Noise(), dim=8)
    (scores,) = score_here(Request([encoder], [task], [CONVERGED], [0]))[0].values()
    each = 100 * f1_score(scores.targets, scores.predictions, average=None)
    found = {name: test for name, (_, test) in scores.metrics.items()}
    assert next(iter(found)) == metric
    assert [found["f1:a"], found["f1:b"], found["macro_f1"]] == pytest.approx(
        [*each, each.mean()], abs=0.01
    )


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.integers(1, 60), st.integers(0, 9))
def test_draws_are_nested_and_hold_every_class(labels, size, seed):
    labels, rows = np.array(labels), 7 + np.arange(len(labels))
    small, large = (Budget(train_size=n).draw(rows, labels, seed) for n in (size, size + 3))
    assert len(small) == min(size, len(rows)) and set(small) <= set(large)
    assert len(set(labels[small - 7])) == min(size, len(set(labels)))
    few, more = (Budget(shots=n).draw(rows, labels, seed) for n in (2, 3))
    assert set(few) <= set(more)
    assert np.array_equal(np.bincount(labels[few - 7]), np.bincount(labels).clip(max=2))


@pytest.mark.parametrize("task", ["CR", "SST2"])
def test_few_labels_score_lower_and_follow_the_seed(task, demo_vectors):
    def score(**options):
        encoder = untrained.BOE(demo_vectors)
        return untrained.evaluate(encoder, task, data="demo", protocol="converged", **options)[
            "test"
        ][0]

    few = [score(shots=1, seed=seed) for seed in (0, 0, 1, 2)]
    assert few[0] == few[1] and len(set(few)) > 1
    assert np.mean(few) < score(train_size=200) - 3


def test_budgets_are_axes_of_a_sweep(tmp_path, capsys):
    keys = ["run", "encoder=boe", "data.rows=100", "protocol=converged", f"store={tmp_path}"]
    assert main([*keys, "tasks=TREC", "train_size=null,30"]) == 0
    labels = {result.cell.setup.protocol["name"] for result in Store(tmp_path).results()}
    assert labels == {"converged", "converged(train_size=30)"}
    for wrong, message in [("tasks=SICK-R", "no classes"), ("train_size=9", "not both")]:
        assert main([*keys, "shots=2", wrong]) == 1
        assert message in capsys.readouterr().err
