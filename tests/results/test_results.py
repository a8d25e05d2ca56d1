import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained import UntrainedError
from untrained.errors import UntrainedWarning
from untrained.io.files import digest
from untrained.results import tracking
from untrained.results.cell import Cell, Setup
from untrained.results.records import run_name
from untrained.results.store import Result, Store
from untrained.results.table import read_export, results_table, write_export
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
FORMAT_1 = Path(__file__).with_name("format-1")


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


def test_files_of_format_1_still_open():
    stored = results_table(Store(FORMAT_1).results())
    assert list(stored["task"].unique()) == ["demo/CR"]
    untimed = stored.assign(seconds_encoding=float("nan"), seconds_scoring=float("nan"))
    pd.testing.assert_frame_equal(read_export(FORMAT_1 / "results.csv"), untimed)


def test_a_newer_format_is_refused_not_overwritten(tmp_path):
    store, saved = Store(tmp_path), result()
    store.write(saved)
    body = {**json.loads(store.path_of(saved.cell.id).read_text()), "format": 2}
    del body["checksum"]
    store.path_of(saved.cell.id).write_text(json.dumps({**body, "checksum": digest(body)}))
    with pytest.raises(UntrainedError, match="newer version"):
        store.read(saved.cell.id)


@given(st.integers(0, 600), st.binary(max_size=3), st.integers(0, 3))
def test_a_mangled_result_file_is_whole_or_named(tmp_path_factory, place, inserted, removed):
    store, saved = Store(tmp_path_factory.getbasetemp() / "mangled"), result()
    store.write(saved)
    path = store.path_of(saved.cell.id)
    content = path.read_bytes()
    path.write_bytes(mangled := content[:place] + inserted + content[place + removed :])
    if mangled.split() == content.split() or b"".join(mangled.split()) == b"".join(content.split()):
        return
    with pytest.warns(UntrainedWarning, match="is damaged"):
        assert store.read(saved.cell.id) is None


@given(st.text("=+-@' \",\né1NA").map(str.strip).filter(bool), st.integers(0, 10**25))
def test_the_export_round_trips_and_holds_no_formula(tmp_path_factory, task, seed):
    table, path = (
        results_table([result(task, seed)]),
        tmp_path_factory.getbasetemp() / "results.csv",
    )
    write_export(table, path)
    pd.testing.assert_frame_equal(read_export(path), table)
    assert pd.read_csv(path, dtype=str, keep_default_na=False)["task"][0][0] not in "=+-@"


def test_mlflow_gives_back_the_table_whatever_a_task_is_called(tracker):
    results = [result(name) for name in ("CR", "avis (été)", "avis (ÉTÉ)", "../x", "a//b/")]
    assert [tracker.sync(results), tracker.sync(results)] == [5, 0]
    pd.testing.assert_frame_equal(results_table(tracker.results()), results_table(results))
    (run,) = tracker._search()
    assert (run.data.metrics["CR/dev"], run.data.metrics["CR/test"]) == (71.5, 70.25)
    assert run.info.run_name == "borep 8 he seed 1"
    assert run.data.params.items() >= {"encoder": "borep", "dim": "8", "vectors": "glove"}.items()
    assert [file.path for file in tracker._client.list_artifacts(run.info.run_id)] == [
        "config.yaml"
    ]


def test_changed_data_never_overwrites_a_score(tracker):
    results = [result(), result(content="c1", test=1.0), result("MR")]
    assert [tracker.sync(results), tracker.sync(results[::-1])] == [3, 0]
    assert sorted(run.data.metrics["CR/test"] for run in tracker._search()) == [1.0, 70.25]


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
    assert sorted(run.info.status for run in tracker._search()) == ["KILLED", "RUNNING"]
    assert tracker.results() == []
    tracker.sync([abandoned])
    assert (len(tracker.results()), len(list(tracker._search()))) == (1, 2)


def test_a_moved_store_writes_only_to_its_new_folder(tracker, database, tmp_path):
    tracker.sync([result()])
    moved = Store(shutil.copytree(database.folder, tmp_path / "moved"))
    before = sorted(database.folder.rglob("*"))
    Tracker(moved).sync([result(seed=2)])
    assert sorted(database.folder.rglob("*")) == before
    places = [run.info.artifact_uri for run in Tracker(moved)._search()]
    assert [place.startswith(moved.folder.as_uri()) for place in places] == [True, True]


def test_runs_that_differ_in_an_encoders_own_settings_have_different_names():
    settings = {"dim": 8, "sparsity": 0.5, "concat_input": False, "activation": "relu"}
    name = run_name(replace(SETUP, encoder="esn", settings=settings))
    assert name == "esn 8 seed 1 activation=relu sparsity=0.5"
