"""BOREP, but a job can be held between its two cells, or made to fail there."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from untrained import BOREP


@dataclass(eq=False, kw_only=True)
class GatedBOREP(BOREP):
    def prepare(self, training, everything):
        gate = Path(os.environ["GATE"])
        if self.seed == 1 and len(training) < len(everything) and gate.exists():  # TREC, not CR
            failures = {"raise": RuntimeError("on purpose"), "exit": SystemExit(0)}
            if failure := failures.get(gate.read_text()):
                raise failure
            gate.with_name(f"held-{os.getpid()}-{os.environ.get('SLURM_JOB_ID', '')}").touch()
            while gate.exists():
                time.sleep(0.1)
        super().prepare(training, everything)
