"""Each task gets the classifier that suits it, and batches that tell nothing of its labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import untrained
from untrained.auditing.worth import worth
from untrained.encoders.adapters.foreign import as_encoder
from untrained.evaluation.budget import Budget
from untrained.probes.protocol import Protocol
from untrained.settings import setting_names
from untrained.sweeps.automatic import by_protocol, protocol_choice
from untrained.sweeps.choices import Choice
from untrained.sweeps.hydra.embedded import configs
from untrained.sweeps.plan import Planner
from untrained.tasks.sources import DemoData, load_tasks
from untrained.tasks.task import Origin

ROWS = 200


class Lookup:
    """The vector of the text `row N` is row N of a matrix."""

    def __init__(self, vectors):
        self.vectors = vectors

    def encode(self, texts):
        return self.vectors[[int(text.split()[1]) for text in texts]]


class Positions:
    batch_dependent = True

    def encode(self, texts):
        return np.arange(len(texts))[:, None] + np.full((1, 1), 1000.0 * (len(texts) < 128))


def table_of(**targets):
    return pd.DataFrame({"text": [f"row {n}" for n in range(ROWS)], **targets})


@pytest.fixture
def planned(tmp_path):
    """The setups of a sweep on CR, Banking77, SICK-R, STSB-cosine and a user's table."""
    table_of(label=["a", "b"] * (ROWS // 2)).to_csv(tmp_path / "own.csv", index=False)
    tasks = f"tasks=[CR,Banking77,SICK-R,STSB-cosine,{tmp_path}/own.csv]"

    def setups(*keys):
        points = configs([tasks, "data.rows=100", "vectors=demo", "dim=8", *keys], 9)
        return [work.cell.setup for work in Planner().plan(points)]

    return setups


@pytest.mark.parametrize(
    ("keys", "sentevals", "others"),
    [
        ([], "paper", "converged"),
        (["protocol.kfold=3"], "paper(kfold=3)", "converged(kfold=3)"),
        (["protocol.standardise=true"], "paper(standardise=True)", "converged(standardise=True)"),
        (["protocol.nhid=50"], "paper(nhid=50)", "paper(nhid=50)"),
        (["protocol.nhid=0"], "paper", "paper"),
        (["protocol=prototyping"], "prototyping", "prototyping"),
        (["experiment=paper", "data=demo", "seed=10"], "paper", "paper"),
    ],
)
def test_a_sweep_gives_each_task_its_protocol(planned, keys, sentevals, others):
    names = [setup.protocol["name"] for setup in planned(*keys)]
    assert names == [sentevals, others, sentevals, sentevals, others]


def test_auto_takes_every_setting_of_a_protocol():
    assert set(Choice.named("protocol", "auto").settings) == set(setting_names(Protocol))


@pytest.mark.parametrize(
    ("name", "budget", "expected"),
    [
        ("Banking77", Budget(), "mteb"),
        ("Banking77", Budget(shots=4), "mteb"),
        ("Banking77", Budget(train_size=50), "converged"),
        ("STSB-cosine", Budget(), "paper"),
    ],
)
def test_mtebs_classification_gets_mtebs_protocol(name, budget, expected):
    (task,) = load_tasks(name, DemoData(100))
    task = replace(task, origin=Origin("mteb", {"task": name}))
    ((protocol, _),) = by_protocol([task], protocol_choice("auto"), budget)
    assert protocol.label == expected


@pytest.mark.parametrize("size", [50, 1e-3])
def test_one_feature_that_separates_the_classes_scores_100(size):
    labels = np.arange(ROWS) % 2
    model = Lookup(size * (2.0 * labels[:, None] - 1))
    assert untrained.evaluate(model, table_of(label=labels), seed=10)["test"][0] == 100


def test_the_size_of_the_vectors_moves_no_correlation():
    vectors = np.random.default_rng(0).normal(size=(ROWS, 8))
    table = table_of(score=vectors[:, 0] + vectors[:, 1])
    plain, large = (untrained.evaluate(Lookup(vectors * n), table)["test"][0] for n in (1, 100))
    assert plain > 90
    assert large == pytest.approx(plain, abs=0.1)


def test_an_audit_says_that_it_has_one_protocol(tmp_path):
    with pytest.raises(untrained.UntrainedError, match="one protocol for all tasks"):
        untrained.audit(Positions(), "CR", data="demo", protocol="auto", store=tmp_path)


@pytest.mark.parametrize("protocol", ["auto", {"kfold": 2, "standardise": True}])
def test_a_place_in_a_batch_tells_nothing_of_a_tables_labels(protocol):
    table = table_of(label=np.repeat(["a", "b"], ROWS // 2))  # the file is sorted by label too
    assert untrained.evaluate(Positions(), table, protocol=protocol)["test"][0] < 60


def test_the_worth_of_a_leak_is_still_that_of_batches_sorted_by_label():
    (task,) = load_tasks(table_of(label=["a", "b"] * (ROWS // 2)), DemoData())
    (finding,) = worth(as_encoder(Positions()), task, Protocol.named("converged"))
    assert finding.size > 30


def test_only_cells_whose_batches_are_not_sentevals_say_so(planned):
    padded = planned("encoder=randlstm", "pooling=max", "encoder.pool_padding=sorted")
    batches = [setup.settings.get("batches") for setup in padded]
    assert batches == [None, "length", None, "length", "length"]
    assert not any("batches" in setup.settings for setup in planned("encoder=randlstm"))
