"""`python -m untrained.sweeps.launchers.worker`: runs the jobs that are named on its input.

Each line is a job file's path in JSON; `null` ends the worker.
"""

import gc
import json
import os
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue

from untrained.credentials import redacting_output
from untrained.sweeps.jobfile import JobFile, Status
from untrained.sweeps.launchers.supervisor import has_ended


def _read_orders(orders: SimpleQueue[str | None]) -> None:
    """Whoever started the worker holds its input open, so it never outlives them."""
    # Unbuffered, since Python cannot exit while a thread holds the lock of a buffer.
    for line in os.fdopen(os.dup(sys.stdin.fileno()), "rb", buffering=0):
        orders.put(json.loads(line))
    os._exit(1)


@cache
def _runner() -> Callable[[JobFile], object]:
    from untrained.sweeps.job import run_job
    from untrained.sweeps.loader import Loader

    return partial(run_job, loader=Loader())


def main() -> None:
    orders: SimpleQueue[str | None] = SimpleQueue()
    threading.Thread(target=_read_orders, args=(orders,), daemon=True).start()
    while path := orders.get():
        job = JobFile(Path(path))
        with job.log.open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        job.set_status(Status())  # before the slow import, so that `untrained status` is prompt
        _runner()(job)
        if not has_ended(job):  # the disk is full, so only our exit can tell the supervisor
            return
        gc.collect()  # the job's weights and features


if __name__ == "__main__":
    with redacting_output():
        main()
