"""`launcher=local`: parallel workers on this machine, through Hydra's joblib launcher."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import torch
from joblib.externals.loky.process_executor import TerminatedWorkerError

from untrained.evaluation.memory import GB, available_bytes
from untrained.settings import Count
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.base import Launcher
from untrained.sweeps.launchers.supervisor import supervise
from untrained.sweeps.parts import Config

_ATTEMPTS = 3
_GB_FOR_A_WORKER = 4  # enough for the paper's tasks at its main width


@dataclass(eq=False)
class Local(Launcher):
    workers: Count | None = None

    def prepare(self, configs: Sequence[Config], jobs: int) -> None:
        super().prepare(configs, jobs)
        devices = {config["device"] for config in configs}
        self._gpus = [] if devices == {"cpu"} else _visible_gpus()
        if all(device.startswith("cuda:") for device in devices):
            self._gpus = [self._gpus[int(device[5:])] for device in sorted(devices)]
        cores, memory_gb = torch.get_num_threads(), available_bytes() / GB
        by_default = len(self._gpus) or min(cores, max(1, int(memory_gb / _GB_FOR_A_WORKER)))
        self._workers = min(self.workers or by_default, jobs)
        self._threads = max(1, cores // self._workers)
        for config in configs:
            config["device"] = config["device"].partition(":")[0]  # a worker sees only its own GPU
            config["memory_gb"] = config["memory_gb"] or round(memory_gb / self._workers, 1)

    def run(self, jobs: Sequence[JobFile]) -> dict[str, str]:
        sweep = jobs[0].sweep
        function = partial(supervise, sweep, os.getpid(), self._threads, self._gpus)
        for _ in range(_ATTEMPTS):
            # joblib gives up on every job when one of its own processes is killed.
            with suppress(TerminatedWorkerError):
                numbers = [int(job.path.stem) for job in jobs]
                return self.hydra.launch(function, numbers, sweep, n_jobs=self._workers)
            jobs = [job for job in jobs if not ((status := job.status()) and status.ended)]
            if not jobs:
                break
        return {}


def _visible_gpus() -> list[str]:
    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]
