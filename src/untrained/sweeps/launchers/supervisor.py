"""Feeds jobs to a worker process and replaces it after a crash, which so costs one job only."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from untrained.errors import describe
from untrained.sweeps.jobfile import JobFile, Status

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_TO_EXIT = 10


def has_ended(job: JobFile) -> bool:
    status = job.status()
    return status is not None and status.ended


def _claim(job: JobFile) -> bool:
    """A job belongs to the supervisor that creates its log."""
    job.log.parent.mkdir(exist_ok=True)
    try:
        job.log.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def release(job: JobFile) -> None:
    with suppress(FileNotFoundError):
        job.log.replace(job.log.with_suffix(".interrupted.log"))


@dataclass(frozen=True)
class Supervisor:
    jobs: Sequence[JobFile]
    driver: int
    threads: int
    gpus: Sequence[str]
    secrets: Mapping[str, str]  # joblib may reuse a process that was started without them

    def run(self, number: int) -> dict[str, str]:
        """Runs jobs on worker `number` until none is left. Returns the failed cells' errors."""
        if os.getpid() != self.driver:
            _end_with(self.driver)
        environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(self.threads))}
        environment |= self.secrets
        if self.gpus:
            environment["CUDA_VISIBLE_DEVICES"] = self.gpus[number % len(self.gpus)]
        worker, errors = _Worker(environment), dict[str, str]()
        try:
            for job in self.jobs:
                try:
                    errors |= worker.run(job) if _claim(job) else {}
                except OSError as error:
                    errors |= dict.fromkeys(job.unfinished(), describe(error))
            worker.retire()
        finally:
            worker.kill()
        return errors


class _Worker:
    """One process after another: a new one is started whenever there is none."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, job: JobFile) -> dict[str, str]:
        """Returns an error for each cell that is left without a result."""
        if self._process is None or self._process.poll() is not None:
            self._process = self._start(job)
        self._send(str(job.path))
        while self._process.poll() is None and not has_ended(job):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        status = job.status() or Status()
        if not status.ended:
            _record_crash(job, status, self._process.returncode)
        if status.errors:  # a failure may have left a broken state behind, as CUDA's errors do
            self.retire()
        return status.errors

    def retire(self) -> None:
        if self._process:
            self._send(None)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_EXIT)
            self.kill()

    def kill(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None

    def _start(self, job: JobFile) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-u", "-m", "untrained.sweeps.launchers.worker"]
        with job.log.open("ab") as log:
            return subprocess.Popen(
                command, 0, env=self._environment, stdin=subprocess.PIPE, stdout=log, stderr=log
            )

    def _send(self, path: str | None) -> None:
        assert self._process and self._process.stdin
        with suppress(BrokenPipeError):  # its exit code says more
            self._process.stdin.write(f"{json.dumps(path)}\n".encode())


def _record_crash(job: JobFile, status: Status, code: int) -> None:
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
    hint = ", perhaps for lack of memory" if code == -9 else ""
    for unfinished in job.unfinished():
        status.errors.setdefault(unfinished, f"Its worker {how}{hint}. Log: {job.log}")
    status.ended = True
    with suppress(OSError):
        job.set_status(status)


@cache
def _end_with(driver: int) -> None:
    """joblib's processes would go on through the jobs after the driver is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver ends us, without a traceback each
    threading.Thread(target=watch, daemon=True).start()
