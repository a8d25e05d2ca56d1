"""`launcher=local`: parallel workers on this machine, through Hydra's joblib launcher."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import torch
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from untrained.devices import find_device, gpu_count
from untrained.evaluation.loop import Machine
from untrained.evaluation.memory import GB, available_bytes
from untrained.settings import Count
from untrained.sweeps.carried import carried_variables
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.base import Launcher, devices_of
from untrained.sweeps.launchers.supervisor import Supervisor, has_ended, release

_ATTEMPTS = 3
_GB_FOR_A_WORKER = 4  # enough for the paper's tasks at its main width
_GPU_GB_FOR_A_WORKER = 2  # a process takes about a quarter of this even while it waits


@dataclass(eq=False)
class Local(Launcher):
    workers: Count | None = None  # by default one for each core

    def prepare(self, machines: Collection[Machine], jobs: int) -> None:
        super().prepare(machines, jobs)
        indices = _gpus_of(machines)
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        self._gpus = [visible.split(",")[index] if visible else str(index) for index in indices]
        cores, memory_gb = torch.get_num_threads(), available_bytes() / GB
        by_default = min(cores, int(memory_gb / _GB_FOR_A_WORKER))
        probe_devices = {machine.probe_device for machine in machines}
        if all(find_device(name).type == "cuda" for name in probe_devices):
            by_default = len(indices)  # each job holds its GPU from start to end
        elif indices:
            smallest = min(torch.cuda.get_device_properties(i).total_memory for i in indices)
            fitting = len(indices) * int(smallest / GB / _GPU_GB_FOR_A_WORKER)
            by_default = max(len(indices), min(by_default, fitting))
        self._workers = min(self.workers or max(1, by_default), jobs)
        self._threads = max(1, cores // self._workers)
        self._memory_gb = round(memory_gb / self._workers, 1)

    def placed(self, machine: Machine) -> Machine:
        return replace(
            machine,
            device=machine.device.partition(":")[0],  # a worker sees only its own GPU
            probe_device=machine.probe_device.partition(":")[0],
            memory_gb=machine.memory_gb or self._memory_gb,
        )

    def run(self, jobs: Sequence[JobFile]) -> dict[str, str]:
        sweep, workers, secrets = jobs[0].sweep, self._workers, carried_variables()
        for _ in range(_ATTEMPTS):
            supervisor = Supervisor(jobs, os.getpid(), self._threads, self._gpus, secrets)
            # joblib gives up on every job when one of its own processes is killed.
            with suppress(TerminatedWorkerError):
                errors = self.hydra.launch(supervisor.run, range(workers), sweep, n_jobs=workers)
                # A program's next sweep would get these processes, with their old environment.
                get_reusable_executor(reuse=True).shutdown()
                return errors
            jobs = [job for job in jobs if not has_ended(job)]
            for job in jobs:
                release(job)
        return {}


def _gpus_of(machines: Collection[Machine]) -> list[int]:
    """The GPUs that are named, or all of them if one leaves the choice open."""
    devices = [find_device(name) for name in devices_of(machines)]
    named = {device.index for device in devices if device.type == "cuda"}
    return list(range(gpu_count())) if None in named else sorted(named)
