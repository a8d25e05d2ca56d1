"""Which of a store's jobs SLURM still holds. An array's name says where its job files are."""

import getpass
import math
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from untrained.errors import UntrainedError
from untrained.progress import say
from untrained.results.store import Store
from untrained.sweeps.jobfile import JobFile

_LONGEST_PAUSE = 30  # seconds between calls of squeue
_SECONDS_BETWEEN_REPORTS = 60
_REMINDER = 600  # seconds after which an unchanged queue is reported again
_ROW = re.compile(r"untrained\.([\w-]+)\.(\d+)\|(\d+|N/A)\|(\w+)\|(.*)")


def job_numbered(sweep: Path, number: int) -> JobFile:
    return JobFile(sweep / "jobs" / f"{number}.json")


def slurm_folder(sweep: Path) -> Path:
    return sweep / "slurm"


def submitted_mark(sweep: Path) -> Path:
    """Exists while each array that a sweep has handed to SLURM was handed over whole."""
    return slurm_folder(sweep) / "submitted"


def why_unreported(job: JobFile) -> str:
    """The error of what a job has left without a result and without an error."""
    if (logs := slurm_folder(job.sweep)).exists():
        return f"Its job left SLURM unfinished: cancelled, or out of memory or time. Logs: {logs}"
    return "Its job ended without a result."


def array_name(first: JobFile) -> str:
    return f"untrained.{first.sweep.name}.{first.path.stem}"


def _squeue() -> str:
    """A line for each of the user's jobs."""
    command = ["squeue", "--noheader", "--array", "--all", "--user", getpass.getuser()]
    command.append("--format=%j|%K|%T|%r")
    # A user's defaults for squeue would hide jobs that are alive.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        listed = subprocess.run(command, env=plain, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        raise UntrainedError("squeue did not answer within a minute.") from None
    if listed.returncode:
        raise UntrainedError(f"squeue failed: {listed.stderr.strip()}")
    return listed.stdout


def other_jobs() -> int:
    """How many jobs the user has in SLURM, besides the one that this process may run in."""
    own = 1 if "SLURM_JOB_ID" in os.environ else 0
    return max(0, len(_squeue().splitlines()) - own)


def queued_jobs(store: Store) -> dict[JobFile, str]:
    """Each job that is pending or running, and its state, such as `pending (Resources)`."""
    if not any(store.folder.glob("sweeps/*/slurm")) or not shutil.which("squeue"):
        return {}
    jobs = {}
    for sweep, first, index, state, reason in _ROW.findall(_squeue()):
        number = int(first) + (int(index) if index.isdigit() else 0)
        job = job_numbered(store.folder / "sweeps" / sweep, number)
        if job.path.exists():  # else it is another store's
            why = f" ({reason})" if state == "PENDING" and reason != "None" else ""
            jobs[job] = state.lower() + why
    return jobs


class Queue:
    """Follows some jobs in SLURM's queue, and now and then says how they stand."""

    def __init__(self, store: Store, jobs: Collection[JobFile]) -> None:
        self._store, self._jobs = store, set(jobs)
        self._started, self._reported, self._last = time.monotonic(), -math.inf, ""

    def held(self) -> int:
        """How many of the jobs SLURM holds."""
        while True:
            try:
                listed = queued_jobs(self._store)
                break
            except UntrainedError as error:  # a controller that restarts keeps its jobs
                self._report(f"{error} Trying again")
                self.pause()
        if states := Counter(state for job, state in listed.items() if job in self._jobs):
            self._report(", ".join(f"{n:,} {state}" for state, n in sorted(states.items())))
        return states.total()

    def pause(self) -> None:
        time.sleep(min(_LONGEST_PAUSE, 1 + (time.monotonic() - self._started) / 30))

    def wait(self) -> None:
        """Returns when SLURM holds none of the jobs."""
        if any(slurm_folder(sweep).exists() for sweep in {job.sweep for job in self._jobs}):
            while self.held():
                self.pause()

    def _report(self, report: str) -> None:
        quiet = _REMINDER if report == self._last else _SECONDS_BETWEEN_REPORTS
        if time.monotonic() > self._reported + quiet:
            say(f"SLURM: {report}.")
            self._reported, self._last = time.monotonic(), report
