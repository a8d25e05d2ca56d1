import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import psutil
import pytest
import sqlalchemy

from untrained.cli import main
from untrained.errors import UntrainedWarning
from untrained.results.cell import Cell, Setup
from untrained.results.connection import TrackingError, server_address, tracking_uri
from untrained.results.store import Result, Store
from untrained.results.table import results_table
from untrained.results.tracking import Tracker
from untrained.results.view import save_view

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
        {"name": "f1:très/../seconds_bien!", "dev": None, "test": 8.0},
    ]
    cell = Cell(replace(SETUP, seed=seed), task, "senteval", content)
    provenance, seconds = {"untrained": "0.1.0", "commit": "abc"}, {"encoding": 2.5, "scoring": 1.0}
    return Result(cell, metrics, 0.5, provenance, seconds, finished=100.0)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@pytest.fixture
def tracker(database, monkeypatch, request):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    return Tracker(database)


def test_mlflow_gives_back_the_table_whatever_a_task_is_called(tracker):
    results = [
        result(name) for name in ("CR", "avis (été)", "avis (ÉTÉ)", "../x", "a//b/", "समीक्षा")
    ]
    assert [tracker.sync(results), tracker.sync(results)] == [6, 0]
    pd.testing.assert_frame_equal(results_table(tracker.results()), results_table(results))
    (run,) = tracker.runs()
    assert (run.data.metrics["CR/dev"], run.data.metrics["CR/test"]) == (71.5, 70.25)
    assert run.info.run_name == f"borep 8 he seed 1 #{SETUP.id[:6]}"
    assert run.data.params.items() >= {"encoder": "borep", "dim": "8", "vectors": "glove"}.items()
    assert [file.path for file in tracker.client.list_artifacts(run.info.run_id)] == ["config.yaml"]


def test_changed_data_never_overwrites_a_score(tracker):
    results = [result(), result(content="c1", test=1.0), result("MR")]
    assert [tracker.sync(results), tracker.sync(results[::-1])] == [3, 0]
    assert sorted(run.data.metrics["CR/test"] for run in tracker.runs()) == [1.0, 70.25]
    assert len({run.info.run_name for run in tracker.runs()}) == 2


def statuses(tracker):
    return [run.info.status for run in tracker.runs()]


def test_many_runs_are_found_in_one_listing_of_several_pages(tracker):
    results = [result(seed=seed) for seed in range(22)]
    assert [tracker.sync(results), tracker.sync(results)] == [22, 0]
    assert len({run.info.run_id for run in tracker.runs(page_size=4)}) == 22


def test_a_run_is_running_until_its_last_cell_and_lasts_as_long_as_its_cells(tracker):
    tracker.sync([result("CR")], is_expected=lambda setup: True)
    assert statuses(tracker) == ["RUNNING"] and len(tracker.results()) == 1
    tracker.sync([result("MR")])
    (run,) = tracker.runs()
    assert (run.info.status, run.info.start_time, run.info.end_time) == ("FINISHED", 96500, 103500)


def test_a_job_finishes_its_run_with_the_last_cell(tracker):
    tracker.sync([result("TREC")], {result("CR").cell: "an earlier failure"})
    first, last = result("CR"), result("MR")
    runs, seen = tracker.open_runs([first.cell, last.cell], "sweep"), []
    for own in (first, last):
        tracker.log(runs[own.cell.id], own)
        seen += statuses(tracker)
    assert seen == ["RUNNING", "FINISHED"]


def test_abandoned_runs_are_closed_and_taken_up_again(tracker):
    abandoned, expected = result(seed=1), result(seed=2)
    tracker.open_runs([abandoned.cell, expected.cell], "sweep")
    tracker.close_abandoned_runs(lambda setup: setup == expected.cell.setup.id)
    assert statuses(tracker) == ["KILLED", "RUNNING"]
    tracker.sync([abandoned])
    assert statuses(tracker) == ["FINISHED", "RUNNING"]


def test_a_check_that_an_earlier_release_kept_as_a_result_is_no_score(tracker, tmp_path):
    cell = Cell(replace(SETUP, evaluator="check for leaks"), "a sample", "file", "c0")
    Store(tmp_path).write(Result(cell, [], details={"findings": []}))
    (stored,) = Store(tmp_path).results()
    assert results_table([stored]).empty
    assert tracker.sync([stored]) == 0
    assert statuses(tracker) == []


def test_a_result_with_thousands_of_metrics_keeps_its_first(tracker):
    metrics = [{"name": f"f1:class {n}", "dev": None, "test": float(n)} for n in range(2000)]
    tracker.sync([replace(result(), metrics=metrics)])
    (logged,) = tracker.results()
    assert len(logged.metrics) > 200 and logged.metrics == metrics[: len(logged.metrics)]


def test_scores_are_logged_where_artifacts_cannot_be(tracker, database, tmp_path):
    tracker.experiment_id()
    store = Store(shutil.copytree(database.folder, tmp_path / "store"))
    shutil.rmtree(store.folder / "artifacts", ignore_errors=True)
    (store.folder / "artifacts").touch()
    with pytest.warns(UntrainedWarning, match="cannot store config.yaml") as warned:
        assert Tracker(store).sync([result(seed=1), result(seed=2)]) == 2
    assert sum(one.category is UntrainedWarning for one in warned) == 1
    assert statuses(Tracker(store)) == ["FINISHED"] * 2


def test_a_deleted_experiment_is_named_and_a_deleted_run_is_logged_again(tracker, database):
    tracker.sync([result()])
    tracker.client.delete_run(next(tracker.runs()).info.run_id)
    assert tracker.sync([result()]) == 1
    tracker.client.delete_experiment(tracker.experiment_id())
    with pytest.raises(TrackingError, match=r"deleted.*mlflow experiments restore -x \d"):
        Tracker(database).sync([result()])


@pytest.mark.parametrize("kept", [10, 5000, 200_000])
def test_a_truncated_database_is_named_with_its_remedy(tracker, database, kept, tmp_path):
    tracker.experiment_id()
    (tmp_path / "mlflow.db").write_bytes((database.folder / "mlflow.db").read_bytes()[:kept])
    with pytest.raises(TrackingError, match=r"mlflow\.db is damaged\. Delete it"):
        Tracker(Store(tmp_path)).sync([result()])


def test_sync_builds_a_database_that_it_renames_closed_and_clears_up_after_a_kill(
    tmp_path, monkeypatch, capsys
):
    Store(tmp_path).write(result())
    (tmp_path / f".mlflow.db.{'0123' * 8}").write_text("half of the tables")
    open_when_renamed, rename = [], type(tmp_path).replace

    def watched(path, target):
        open_when_renamed.append(str(path) in [f.path for f in psutil.Process().open_files()])
        return rename(path, target)

    monkeypatch.setattr(type(tmp_path), "replace", watched)
    assert main(["sync", "--store", str(tmp_path)]) == 0
    assert "Logged 1 results" in capsys.readouterr().out
    assert open_when_renamed == [False]
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("is_server", "uris"),
    [
        (
            True,
            "https://host/path databricks databricks://profile azureml://x arn:aws:x",
        ),
        (False, "sqlite:///a.db postgresql+psycopg2://host/db file:///a mlruns ./a:b C:/mlruns"),
    ],
)
def test_what_counts_as_a_server(is_server, uris, monkeypatch):
    for uri in uris.split():
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        assert bool(server_address()) == is_server, uri


def test_a_busy_server_is_asked_again(tmp_path, monkeypatch):
    codes = [429, 200]

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            found = {"experiment": {"experiment_id": "7", "lifecycle_stage": "active"}}
            self.send_response(codes.pop(0) if "get-by-name" in self.path else 404)
            self.end_headers()
            self.wfile.write(json.dumps(found).encode())

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        try:
            assert Tracker(Store(tmp_path)).experiment_id() == "7"
        finally:
            server.shutdown()
    assert not codes


def test_the_view_of_many_tasks_fits_its_tag(tracker):
    tracker.sync([result(f"{'long' * 20}-{number}") for number in range(30)])
    save_view(tracker)
    tags = tracker.client.get_experiment(tracker.experiment_id()).tags
    view = tags["mlflow.sharedViewState.untrained"]
    assert len(view) <= 5000 and "params.`seed`" in json.loads(view)["selectedColumns"]


def test_a_moved_store_writes_only_to_its_new_folder(tracker, database, tmp_path):
    tracker.sync([result()])
    moved = Store(shutil.copytree(database.folder, tmp_path / "moved"))
    before = sorted(database.folder.rglob("*"))
    Tracker(moved).sync([result(seed=2)])
    assert sorted(database.folder.rglob("*")) == before
    places = [run.info.artifact_uri for run in Tracker(moved).runs()]
    assert [place.startswith(moved.folder.as_uri()) for place in places] == [True, True]


def test_the_winner_on_dev_is_tagged_until_a_better_setting_comes(tracker):
    def log(init, dev):
        setup = replace(SETUP, settings={"dim": 8, "init": init})
        metrics = [{"name": "accuracy", "dev": dev, "test": 100 - dev}]
        tracker.sync([Result(Cell(setup, "CR", "senteval", "c0"), metrics)])
        tracker.label_runs()
        return {run.info.run_name.split()[0]: run.data.tags.get("winner") for run in tracker.runs()}

    assert log("he", 60) == {"borep": None}
    assert log("normal", 50) == {"he": "CR", "normal": None}
    assert log("xavier", 70) == {"he": None, "normal": None, "xavier": "CR"}


@pytest.mark.parametrize("name", ["a b", "été", "100%20", "#1", "a=b&c", "why?"])
def test_the_databases_address_names_its_file_or_is_refused(tmp_path, name):
    store = Store(tmp_path / name)
    if "?" in name and sqlalchemy.__version__.startswith("2.0."):
        with pytest.raises(TrackingError, match="Rename the folder"):
            tracking_uri(store)
    else:
        assert sqlalchemy.make_url(tracking_uri(store)).database == str(store.folder / "mlflow.db")
