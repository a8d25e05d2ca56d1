"""BOREP, but a job can be held between its two cells, or made to fail there."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from untrained import BOREP


def kill_supervisor(gate):
    gate.unlink()
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(60)  # a worker ends with its supervisor


FAILURES = {"raise": RuntimeError("on purpose"), "exit": SystemExit(0), "exit -1": SystemExit(-1)}
ACTIONS = {
    "crash": lambda gate: os.kill(os.getpid(), signal.SIGKILL),
    "kill supervisor": kill_supervisor,
}


def hold(gate):
    gate.with_name(f"held-{os.getpid()}-{os.environ.get('SLURM_JOB_ID', '')}").touch()
    while gate.exists():
        time.sleep(0.1)


@dataclass(eq=False, kw_only=True)
class GatedBOREP(BOREP):
    def prepare(self, training, everything):
        gate = Path(os.environ["GATE"])
        if self.seed == 1 and len(training) < len(everything) and gate.exists():  # TREC, not CR
            if failure := FAILURES.get(order := gate.read_text()):
                raise failure
            ACTIONS.get(order, hold)(gate)
        super().prepare(training, everything)
