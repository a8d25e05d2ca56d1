import shutil

import pytest

from tests.commands import ROOT
from tests.sweeps.sweeps import KEYS, Sweep, end, outcomes
from untrained.cli import main
from untrained.results.store import Store
from untrained.results.tracking import Tracker


@pytest.fixture(scope="session")
def finished_store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("undisturbed"))
    assert main(["run", *KEYS, f"store={store.folder}"]) == 0
    assert len(outcomes(store.results())) == 6
    return store


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Making one takes MLflow seconds, so most tests start from a copy."""
    store = Store(tmp_path_factory.mktemp("empty"))
    assert Tracker(store).client.get_experiment_by_name("untrained") is None
    return store.folder / "mlflow.db"


@pytest.fixture
def sweep(tmp_path, finished_store, empty_database, monkeypatch):
    sweep = Sweep(tmp_path, outcomes(finished_store.results()))
    sweep.store.folder.mkdir()
    shutil.copy(empty_database, sweep.store.folder)
    monkeypatch.setenv("GATE", str(sweep.gate))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    yield sweep
    sweep.gate.unlink(missing_ok=True)
    for process in sweep.started:
        if process.poll() is None:
            end(process)
