from dataclasses import replace

import numpy as np
import pytest

import untrained
from untrained.auditing.comparison import compare
from untrained.auditing.runs import ENCODER, Run, majority_runs
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
from untrained.tasks.sources import DemoData, load_tasks
from untrained.tasks.task import Split, Task

ROWS = 1000
VIEWS = [Protocol(), Protocol(standardise=True)]


def task_called(name):
    """Its majority class is right on 60% of the rows."""
    split = Split(([(name, str(row)) for row in range(ROWS)],), (np.arange(ROWS) >= 600) * 1)
    return Task(name, "classes", {"train": split, "test": split}, ("a", "b"))


def scoring(task, model, dev, test, views=(False, True)):
    targets = task.tested_targets
    predictions = np.where(np.arange(ROWS) < test * ROWS / 100, targets, 1 - targets)
    return [
        Run(v, task.name, model, seed, dev, test, predictions) for v in views for seed in range(5)
    ]


def test_verdicts_on_a_table_that_can_be_checked_by_eye():
    tasks = up, level, down = [task_called(name) for name in ("up", "level", "down")]
    runs = [run for task in tasks for run in majority_runs(task, VIEWS)]
    runs += scoring(up, ENCODER, 90, 90) + scoring(up, "best on dev", 85, 80)
    runs += scoring(up, "best on test", 84, 95)
    runs += scoring(level, ENCODER, 80, 80.1) + scoring(level, "BOE", 80, 80)
    runs += scoring(down, ENCODER, 70, 70, [False]) + scoring(down, ENCODER, 80, 80, [True])
    runs += scoring(down, "BOE", 80, 80)
    gains, average = compare(runs, tasks, Protocol(), True)

    plain = gains[~gains["standardised"]]
    assert list(plain["baseline"]) == ["best on dev", "BOE", "BOE"]
    assert list(plain["gain"]) == pytest.approx([10, 0.1, -10])
    assert list(plain["verdict"]) == ["better", "not distinguishable", "worse"]
    assert list(plain["free"]) == pytest.approx([20 / 30, 20 / 20.1, 1])
    assert list(plain["verdict_changes"]) == [False, False, True]
    assert list(average["gain"]) == pytest.approx([0.1 / 3, 10.1 / 3])
    assert list(average["verdict"]) == ["not distinguishable", "better"]


def test_a_gain_that_stands_alone_falls_to_the_correction():
    tasks = [task_called(str(index)) for index in range(6)]
    runs = [run for task in tasks for run in scoring(task, "BOE", 80, 80)]
    runs += [run for task in tasks[1:] for run in scoring(task, ENCODER, 80, 80)]
    runs += scoring(tasks[0], ENCODER, 80, 80.5)
    first = compare(runs, tasks, Protocol(), True)[0].iloc[0]
    assert first["holm_low"] < 0 < first["low"]
    assert first["verdict"] == "not distinguishable"


@pytest.mark.parametrize(("redrawn", "verdict"), [(True, "not distinguishable"), (False, "better")])
def test_only_a_baseline_with_random_weights_tells_how_lucky_a_draw_can_be(redrawn, verdict):
    task = task_called("one")
    runs = scoring(task, ENCODER, 90, 90, [False])
    for seed, test in enumerate([74, 77, 80, 83, 86]):
        runs += [replace(scoring(task, "baseline", 80, test)[0], seed=seed, redrawn=redrawn)]
    assert compare(runs, [task], Protocol(), False)[0]["verdict"].item() == verdict


@pytest.mark.parametrize("name", ["CR", "TREC", "SICK-R", "no test set", "only subsets"])
def test_the_bootstrap_resamples_the_very_score_that_is_reported(name, demo_vectors):
    (task,) = load_tasks("SICK-R" if " " in name else name, DemoData())
    if name == "no test set":
        task = Task(name, "scores", {"train": task.splits["train"]})
    if name == "only subsets":
        task = Task(name, "similarity", {"a": task.splits["train"], "b": task.splits["dev"]})
    protocol = Protocol(kfold=3)
    (run,) = score_here(Request([untrained.BOE(demo_vectors)], [task], [protocol], [1])).values()
    way = kind_of(task, protocol).resampling()
    scores = [
        way.metric(np.ones((1, len(rows))), run.predictions[None, rows], way.targets[rows])
        for rows in way.strata
    ]
    assert np.mean(scores) == pytest.approx(run.main[1], abs=0.05)
