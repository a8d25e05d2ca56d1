"""A sweep of three jobs with two cells each, and the check that it came out whole."""

import os
import shutil
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

from tests.commands import start, wait_for
from untrained.cli import main
from untrained.results.store import Store
from untrained.results.tracking import Tracker

KEYS = ["dim=32", "seed=0,1,2", "tasks=[CR,TREC]", "data.rows=100", "protocol.kfold=2"]
GATED = ["encoder=gated", f"--config-dir={Path(__file__).with_name('conf')}"]


def outcomes(results):
    return {result.cell.id: (result.metrics, result.predictions) for result in results}


class Sweep:
    def __init__(self, folder, undisturbed):
        self.store, self.gate = Store(folder / "store"), folder / "gate"
        self.undisturbed, self.keys, self.started = undisturbed, [], []

    @property
    def arguments(self):
        own = {key.partition("=")[0] for key in self.keys}
        keys = [key for key in KEYS if key.partition("=")[0] not in own]
        return ["-m", *keys, *GATED, f"store={self.store.folder}", *self.keys]

    def store_at(self, folder):
        """Another store, which also starts from the empty database."""
        return Store(shutil.copytree(self.store.folder, folder))

    def start(self, **options):
        self.started.append(start("run", *self.arguments, **options))
        return self.started[-1]

    def start_and_hold(self):
        """Returns when the second job has one cell done: the driver, and that job's process."""
        self.gate.touch()
        driver = self.start()
        return driver, *self.held(1, driver)

    def held(self, count, driver):
        """The process and SLURM job that were the `count`th to reach the gate."""

        def markers():
            assert driver.poll() is None, driver.communicate()[0]
            return sorted(self.gate.parent.glob("held-*"), key=os.path.getmtime)[count - 1 :]

        _, pid, job = wait_for(markers)[0].name.split("-")
        return psutil.Process(int(pid)), job

    def run_here(self, command="run"):
        return main([command, *self.arguments])

    def finish_and_check(self):
        """Runs the same command again; what had finished must not be computed again."""
        self.gate.unlink(missing_ok=True)
        before = {result.cell.id: result.finished for result in self.store.results()}
        assert self.run_here() == 0
        assert all(self.store.read(cell).finished == time for cell, time in before.items())
        self.check()

    def check(self):
        assert outcomes(self.store.results()) == self.undisturbed
        tracker = Tracker(self.store)
        logged = {result.cell.id: result.metrics for result in tracker.results()}
        assert logged == {cell: metrics for cell, (metrics, _) in self.undisturbed.items()}
        runs = list(tracker.runs())
        assert [run.info.status for run in runs] == ["FINISHED"] * 3
        for run in runs:
            assert not [tag for tag in run.data.tags if tag.startswith("error")]
            for key in ("demo/CR/test", "demo/TREC/dev"):
                assert len(tracker.client.get_metric_history(run.info.run_id, key)) == 1


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def answers(address):
    with suppress(OSError), urllib.request.urlopen(f"{address}/health", timeout=5):
        return True
    return False


def end(process):
    """Kills a process that a test started, with its children."""
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.Error):
                member.kill()
    process.wait()


class Server:
    """A real `mlflow server` on loopback."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [
            sys.executable,
            "-m",
            "mlflow",
            "server",
            "--host",
            "127.0.0.1",
            "--workers",
            "1",
        ]
        self.process = subprocess.Popen(
            [*command, "--port", str(self.port), "--backend-store-uri", "sqlite:///mlflow.db"],
            cwd=self.folder,
            env={**os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: answers(self.address))

    def stop(self):
        end(self.process)
        wait_for(lambda: not answers(self.address))
