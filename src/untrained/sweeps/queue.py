"""Which of a store's jobs SLURM still holds. An array's name says where its job files are."""

import getpass
import os
import re
import shutil
import subprocess
from pathlib import Path

from untrained.errors import UntrainedError
from untrained.results.store import Store
from untrained.sweeps.jobfile import JobFile

_ROW = re.compile(r"untrained\.([\w-]+)\.(\d+)\|(\d+|N/A)\|(\w+)\|(.*)")


def job_numbered(sweep: Path, number: int) -> JobFile:
    return JobFile(sweep / "jobs" / f"{number}.json")


def slurm_folder(sweep: Path) -> Path:
    return sweep / "slurm"


def submitted_mark(sweep: Path) -> Path:
    """Exists once all of a sweep's arrays have been handed to SLURM whole."""
    return slurm_folder(sweep) / "submitted"


def array_name(first: JobFile) -> str:
    return f"untrained.{first.sweep.name}.{first.path.stem}"


def queued_jobs(store: Store) -> dict[JobFile, str]:
    """Each job that is pending or running, and its state, such as `pending (Resources)`."""
    if not any(store.folder.glob("sweeps/*/slurm")) or not shutil.which("squeue"):
        return {}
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
    jobs = {}
    for sweep, first, index, state, reason in _ROW.findall(listed.stdout):
        number = int(first) + (int(index) if index.isdigit() else 0)
        job = job_numbered(store.folder / "sweeps" / sweep, number)
        if job.path.exists():  # else it is another store's
            why = f" ({reason})" if state == "PENDING" and reason != "None" else ""
            jobs[job] = state.lower() + why
    return jobs
