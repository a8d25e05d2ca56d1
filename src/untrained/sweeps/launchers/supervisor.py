"""Runs a job in a worker process of its own, so that a crash or a kill costs that job only."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from untrained.errors import describe
from untrained.io.files import cache_folder
from untrained.sweeps.jobfile import JobFile, Status
from untrained.sweeps.queue import job_numbered

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def supervise(
    sweep: Path, driver: int, threads: int, gpus: Sequence[str], number: int
) -> dict[str, str]:
    """Returns an error for each cell that the worker left without a result."""
    job = job_numbered(sweep, number)
    if os.getpid() != driver:
        _end_with(driver)
    try:
        code = _run_worker(job, threads, gpus)
    except OSError as error:
        return dict.fromkeys((cell.id for cell in job.cells()), describe(error))
    status = job.status() or Status()
    if not status.ended:
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        hint = ", perhaps for lack of memory" if code == -9 else ""
        for cell in job.cells():
            if not job.store.read(cell.id):
                status.errors.setdefault(cell.id, f"Its worker {how}{hint}. Log: {job.log}")
        status.ended = True
        with suppress(OSError):
            job.set_status(status)
    return status.errors


def _run_worker(job: JobFile, threads: int, gpus: Sequence[str]) -> int:
    environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(threads))}
    command = [sys.executable, "-m", "untrained.sweeps.launchers.worker", str(job.path)]
    job.log.parent.mkdir(exist_ok=True)
    with holding_a_gpu(gpus) as gpu, job.log.open("ab") as log:
        environment |= {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as worker:
            return worker.wait()


@contextmanager
def holding_a_gpu(gpus: Sequence[str]) -> Iterator[str | None]:
    """Waits for a GPU that no other worker on this machine holds. A kill frees the lock."""
    if not gpus:
        yield None
        return
    while True:
        for gpu in gpus:
            name = f"{socket.gethostname()}-{gpu.replace('/', '-')}.lock"
            try:
                held = FileLock(cache_folder("gpus", name)).acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield gpu
            return
        time.sleep(0.5)


@cache
def _end_with(driver: int) -> None:
    """joblib's processes would go on through their queue after the driver is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver ends us, without a traceback each
    threading.Thread(target=watch, daemon=True).start()
