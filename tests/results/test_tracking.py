import shutil
from dataclasses import replace

import pandas as pd
import pytest

from untrained.results import tracking
from untrained.results.cell import Cell, Setup
from untrained.results.records import run_name
from untrained.results.store import Result, Store
from untrained.results.table import results_table
from untrained.results.tracking import Tracker

SETUP = Setup(
    "borep",
    {"dim": 8, "init": "he"},
    {"name": "glove", "content": "0"},
    {"name": "paper"},
    "builtin",
    1,
    False,
)


def result(task="CR", seed=1, content="c0", test=70.25):
    metrics = [
        {"name": "accuracy", "dev": 71.5, "test": test},
        {"name": "f1", "dev": None, "test": 9.0},
    ]
    cell = Cell(replace(SETUP, seed=seed), task, "senteval", content)
    return Result(cell, metrics, 0.5, {"untrained": "0.1.0", "commit": "abc"}, finished=1.0)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@pytest.fixture
def tracker(database, monkeypatch, request):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    return Tracker(database)


def test_mlflow_gives_back_the_table_whatever_a_task_is_called(tracker):
    results = [result(name) for name in ("CR", "avis (été)", "avis (ÉTÉ)", "../x", "a//b/")]
    assert [tracker.sync(results), tracker.sync(results)] == [5, 0]
    pd.testing.assert_frame_equal(results_table(tracker.results()), results_table(results))
    (run,) = tracker.runs()
    assert (run.data.metrics["CR/dev"], run.data.metrics["CR/test"]) == (71.5, 70.25)
    assert run.info.run_name == "borep 8 he seed 1"
    assert run.data.params.items() >= {"encoder": "borep", "dim": "8", "vectors": "glove"}.items()
    assert [file.path for file in tracker.client.list_artifacts(run.info.run_id)] == ["config.yaml"]


def test_changed_data_never_overwrites_a_score(tracker):
    results = [result(), result(content="c1", test=1.0), result("MR")]
    assert [tracker.sync(results), tracker.sync(results[::-1])] == [3, 0]
    assert sorted(run.data.metrics["CR/test"] for run in tracker.runs()) == [1.0, 70.25]


def test_reading_goes_past_one_page(tracker, monkeypatch):
    monkeypatch.setattr(tracking, "_PAGE", 4)
    results = [result(seed=seed) for seed in range(tracking._SINGLE_QUERIES + 2)]
    assert [tracker.sync(results), tracker.sync(results)] == [len(results), 0]
    assert len(tracker.results()) == len(results)


def test_killed_runs_do_not_count_and_are_taken_up_again(tracker):
    abandoned, expected = result(seed=1), result(seed=2)
    runs = tracker.open_runs([abandoned.cell, expected.cell], "sweep")
    tracker._log(runs[abandoned.cell.id], abandoned, with_config=False)  # and then killed
    tracker.close_abandoned_runs(lambda setup: setup == expected.cell.setup.id)
    assert sorted(run.info.status for run in tracker.runs()) == ["KILLED", "RUNNING"]
    assert tracker.results() == []
    tracker.sync([abandoned])
    assert (len(tracker.results()), len(list(tracker.runs()))) == (1, 2)


def test_a_moved_store_writes_only_to_its_new_folder(tracker, database, tmp_path):
    tracker.sync([result()])
    moved = Store(shutil.copytree(database.folder, tmp_path / "moved"))
    before = sorted(database.folder.rglob("*"))
    Tracker(moved).sync([result(seed=2)])
    assert sorted(database.folder.rglob("*")) == before
    places = [run.info.artifact_uri for run in Tracker(moved).runs()]
    assert [place.startswith(moved.folder.as_uri()) for place in places] == [True, True]


def test_runs_that_differ_in_an_encoders_own_settings_have_different_names():
    settings = {"dim": 8, "sparsity": 0.5, "concat_input": False, "activation": "relu"}
    name = run_name(replace(SETUP, encoder="esn", settings=settings))
    assert name == "esn 8 seed 1 activation=relu sparsity=0.5"
