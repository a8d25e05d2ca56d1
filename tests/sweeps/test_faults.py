"""After each fault, the same command must end with exactly an undisturbed sweep's results."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import sqlalchemy

from tests.commands import finish, wait_for
from tests.sweeps.sweeps import Server, outcomes
from untrained.cli import main
from untrained.results.store import Store
from untrained.results.tracking import Tracker
from untrained.sweeps.queue import job_numbered

LOCAL = ["launcher=local", "launcher.workers=2"]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_worker_serves_many_jobs_and_its_crash_costs_only_one(sweep, capsys):
    sweep.keys = ["launcher=local", "launcher.workers=1"]
    sweep.gate.write_text("crash")
    assert sweep.run_here() == 1
    shown = capsys.readouterr()
    assert "killed by SIGKILL" in shown.out and "1 of 6 cells failed" in shown.err
    (folder,) = sweep.store.folder.glob("sweeps/*")
    first, crashed, last = (job_numbered(folder, number).status() for number in range(3))
    assert first.pid == crashed.pid != last.pid
    assert sweep.run_here("status") == 0
    assert ["all", "5", "0", "0", "1", "0"] in map(str.split, capsys.readouterr().out.splitlines())
    sweep.keys = []
    sweep.finish_and_check()


@pytest.mark.slow
def test_the_sweep_goes_on_when_one_of_joblibs_processes_is_killed(sweep):
    sweep.keys = LOCAL
    sweep.gate.write_text("kill supervisor")
    assert sweep.run_here() == 0
    assert not sweep.gate.exists()
    sweep.check()


@pytest.mark.slow
def test_a_killed_driver_takes_its_workers_with_it(sweep, capsys):
    sweep.keys = LOCAL
    driver, _, _ = sweep.start_and_hold()
    assert sweep.run_here("status") == 0
    done, running = map(int, capsys.readouterr().out.split("all")[1].split()[:2])
    assert done >= 1 and running >= 1
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    wait_for(lambda: all(map(is_gone, family)))
    sweep.keys = []
    sweep.finish_and_check()


@pytest.mark.slow
@pytest.mark.parametrize("launcher", [[], LOCAL], ids=["serial", "local"])
def test_ctrl_c(sweep, launcher):
    sweep.keys = launcher
    driver, worker, _ = sweep.start_and_hold()
    os.killpg(driver.pid, signal.SIGINT)
    assert "run the same command" in finish(driver, code=130)
    wait_for(lambda: is_gone(worker))
    sweep.keys = []
    sweep.finish_and_check()


@pytest.mark.parametrize(
    ("failure", "error"),
    [("raise", "on purpose"), ("exit", "SystemExit: 0"), ("exit -1", "SystemExit: -1")],
)
def test_a_failing_cell_is_listed_and_marked_and_the_rest_go_on(sweep, failure, error, capsys):
    sweep.gate.write_text(failure)
    assert sweep.run_here() == 1
    shown = capsys.readouterr()
    assert "seed 1, demo/TREC" in shown.out and error in shown.out
    assert "untrained run -m dim=32 seed=0,1,2 'tasks=[CR,TREC]'" in shown.err
    (failed,) = Tracker(sweep.store).runs("attributes.status = 'FAILED'")
    assert error in failed.data.tags["error.demo/TREC"]
    assert len(Tracker(sweep.store).results()) == 5
    sweep.finish_and_check()


@pytest.mark.slow
def test_the_server_goes_down_midway(sweep, monkeypatch, capsys):
    server = Server(sweep.store.folder)  # serves the empty database there
    server.start()
    try:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.address)
        driver, _, _ = sweep.start_and_hold()
        reader = Tracker(Store(sweep.gate.parent / "reader"))
        assert len(reader.results()) == 3  # logged by jobs
        assert [run.info.status for run in reader.runs()] == ["FINISHED", "RUNNING", "RUNNING"]
        server.stop()
        sweep.gate.unlink()
        assert "untrained sync" in finish(driver)
        assert outcomes(sweep.store.results()) == sweep.undisturbed
        server.start()
        for new in (3, 0):
            assert main(["sync", "--store", str(sweep.store.folder)]) == 0
            assert f"Logged {new} results" in capsys.readouterr().out
        sweep.finish_and_check()
    finally:
        server.stop()


@pytest.fixture
def small_disk(sweep, empty_database):
    folder = sweep.store.folder
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small tmpfs")
    shutil.copy(empty_database, folder)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_a_full_disk(small_disk, sweep, capsys):
    driver, _, _ = sweep.start_and_hold()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(9 * 2**20))
    sweep.gate.unlink()
    assert "No space left on device" in finish(driver, code=1)
    assert sweep.run_here() == 1
    assert "No space left on device" in capsys.readouterr().err
    (small_disk / "filler").unlink()
    sweep.finish_and_check()


@pytest.mark.slow
def test_several_processes_start_on_one_new_store(sweep):
    shutil.rmtree(sweep.store.folder)
    for driver in [sweep.start(env={"OMP_NUM_THREADS": "1"}) for _ in range(4)]:
        assert "untrained sync" not in finish(driver)
    sweep.finish_and_check()


def test_a_store_path_with_spaces_marks_and_accents(sweep):
    parent = sweep.gate.parent / "odd"
    mark = "" if sqlalchemy.__version__.startswith("2.0.") else "?"
    sweep.store = sweep.store_at(parent / f"mes résultats{mark} 100%20 (l'été), a=b" / "#1")
    sweep.finish_and_check()
    assert (sweep.store.folder / "mlflow.db").is_file()
    assert list(sweep.store.folder.glob("artifacts/*/artifacts/config.yaml"))
    assert list(parent.iterdir()) == [sweep.store.folder.parent]


@pytest.mark.parametrize(
    "damage", [lambda text: text[:200], lambda text: text.replace('"test": ', '"test": 1')]
)
def test_a_damaged_result_is_named_and_computed_again(sweep, damage, capsys):
    sweep.finish_and_check()
    path = sweep.store.path_of(min(sweep.undisturbed))
    path.write_text(damage(path.read_text()))
    capsys.readouterr()
    assert sweep.run_here() == 0
    shown = capsys.readouterr()
    assert f"{path} is damaged" in shown.err
    assert "5 done, 1 to run in 1 job" in shown.out
    sweep.check()
