"""Serves MLflow's pages for a store."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from untrained.credentials import without_secrets
from untrained.errors import InputError, UntrainedError
from untrained.progress import progress
from untrained.results.connection import TrackingError, server_address, tracking_uri
from untrained.results.store import Store
from untrained.results.tracking import Tracker
from untrained.results.view import save_view

_HOST = "127.0.0.1"


def serve(store: Store, port: int) -> int:
    """Prints the link to the runs once they can be opened, and serves until it is interrupted."""
    if not 0 < port < 2**16:
        raise InputError(f"--port {port} is not from 1 to 65535.")
    connection = Tracker(store)
    with connection.session():
        page = f"/#/experiments/{connection.experiment}/runs?workflowType=machine_learning"
    # Someone who may only read gets the runs as they are, in MLflow's own columns.
    with suppress(TrackingError), progress("Arranging the runs", None):
        connection.label_runs()
        page += f"&{save_view(connection)}"
    if address := server_address():
        place = f"at {without_secrets(address).rstrip('/')}{page}"
        if not address.startswith(("http://", "https://")):
            place = f"in its experiment {connection.experiment}"
        print(f"MLFLOW_TRACKING_URI names a server, so the runs are {place}")
        return 0
    if _answers(port):
        raise InputError(f"Port {port} is in use. Choose another with --port.")
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port)]
    command += ["--workers", "1", "--no-serve-artifacts"]
    # Without its job runners, which we do not use, MLflow needs a quarter of the memory.
    environment = {**os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    # Not as an argument, where every user of the machine could read its password.
    environment["MLFLOW_BACKEND_STORE_URI"] = tracking_uri(store)
    log = store.folder / "ui.log"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with log.open("wb") as output:
        server = psutil.Popen(
            command, env=environment, cwd=store.folder, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        with progress("Starting MLflow", None):
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
        if server.poll() is None:
            print(f"Runs: http://{_HOST}:{port}{page}  (Ctrl-C stops the server)", flush=True)
            server.wait()
        raise UntrainedError(f"MLflow's server stopped. Its log is {log}")
    except KeyboardInterrupt:
        return 0
    finally:
        with suppress(psutil.Error):
            for process in [*server.children(recursive=True), server]:
                process.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
