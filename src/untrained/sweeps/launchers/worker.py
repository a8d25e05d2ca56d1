"""`python -m untrained.sweeps.launchers.worker JOB`: one job in a process of its own."""

import os
import sys
import threading
from pathlib import Path

from untrained.sweeps.jobfile import JobFile, Status


def _exit_when_input_closes() -> None:
    """Whoever started the worker holds its input open, so it never outlives them."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    job = JobFile(Path(sys.argv[1]))
    job.set_status(Status())  # before the slow import, so that `untrained status` is prompt

    from untrained.sweeps.job import run_job

    run_job(job)


if __name__ == "__main__":
    main()
