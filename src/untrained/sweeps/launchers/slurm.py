"""`launcher=slurm`: job arrays, through Hydra's submitit launcher."""

import math
import shutil
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from hydra_plugins.hydra_submitit_launcher.config import SlurmQueueConf
from omegaconf import OmegaConf

from untrained.errors import InputError, warn
from untrained.evaluation.loop import Machine
from untrained.progress import say
from untrained.settings import Count, Natural
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.arrays import Arrays, TooManyJobs
from untrained.sweeps.launchers.base import Launcher, devices_of
from untrained.sweeps.queue import Queue, other_jobs

# Each of our settings, and submitit's option for it.
_OPTIONS = {
    "partition": "partition",
    "account": "account",
    "cpus": "cpus_per_task",
    "memory_gb": "mem_gb",
    "minutes": "timeout_min",
    "requeues": "max_num_timeout",
    "parallel_jobs": "array_parallelism",
}
# Other ways to ask for the same thing, which sbatch does not take together with ours.
_RIVALS = {"cpus": {"cpus_per_gpu"}, "memory_gb": {"mem", "mem_per_cpu", "mem_per_gpu"}}
_GPU_OPTIONS = {"gpus", "gpus_per_node", "gpus_per_socket", "gpus_per_task"}
# How sbatch writes those of submitit's options that it has under other names.
_FLAGS = {
    "mem_gb": "--mem={}G",
    "timeout_min": "--time={}",
    "tasks_per_node": "--ntasks-per-node={}",
}
_NOT_ASKED_FOR = {"setup", "additional_parameters", "max_num_timeout", "array_parallelism", "name"}
_NOT_ASKED_FOR |= {"submitit_folder", "signal_delay_s", "stderr_to_stdout", "srun_args"}
_SETUP = [
    "export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}",
    # In SLURM 22.05, srun does not take this over from sbatch.
    "export SRUN_CPUS_PER_TASK=$OMP_NUM_THREADS",
]


@dataclass(eq=False)
class Slurm(Launcher):
    partition: str | None = None
    account: str | None = None
    gpus: Natural = 0
    cpus: Count | None = 4
    memory_gb: Count | None = 16
    minutes: Count = 240  # at the limit a job is requeued, and goes on from its next cell
    requeues: Natural = 20  # how often it may reach the limit
    parallel_jobs: Count = 64
    array_size: Count = 1000

    def prepare(self, machines: Collection[Machine], jobs: int) -> None:
        # Devices are not looked for here: a login node seldom has the GPUs that its jobs get.
        if not shutil.which("sbatch"):
            raise InputError("launcher=slurm needs the command sbatch, which is not on the PATH.")
        given = self._given()
        self._options = self._merged_with(given)
        has_gpus = self.gpus or _GPU_OPTIONS & given.keys() or "gpu" in str(given.get("gres"))
        if not has_gpus and any(device.startswith("cuda") for device in devices_of(machines)):
            raise InputError("A job that uses cuda needs launcher.gpus=1.")

    def requested(self) -> list[str]:
        given = self._given()
        options = given | self._merged_with(given)
        flags = [
            _FLAGS.get(name, f"--{name.replace('_', '-')}={{}}").format(value)
            for name, value in options.items()
            if value is not None and name not in _NOT_ASKED_FOR
        ]
        return [
            f"SLURM: each job asks for {' '.join(flags)}, and is requeued at that limit up to "
            f"{options['max_num_timeout']} times. Up to {options['array_parallelism']} run at once."
        ]

    def run(self, jobs: Sequence[JobFile]) -> dict[str, str]:
        arrays = Arrays(self.hydra, jobs[0].sweep, self._options)
        at_once = self._options["array_parallelism"]
        share = max(1, at_once // math.ceil(len(jobs) / self.array_size))
        for start in range(0, len(jobs), self.array_size):
            array = jobs[start : start + self.array_size]
            try:
                say(f"Submitted {len(array):,} to SLURM as {arrays.submit(array, share)}.")
            except TooManyJobs as refusal:
                say(
                    f"SLURM takes only some of the jobs at a time ({refusal.limit}). "
                    "Leave this command running: it submits the rest as others end."
                )
                _feed(arrays, Queue(jobs[0].store, jobs), jobs[start:], len(array), at_once)
                break
        return {}

    def _given(self) -> dict[str, Any]:
        """The options that the user has set under `hydra.launcher`, sbatch's own among them."""
        node, defaults = self.hydra.config.hydra, asdict(SlurmQueueConf())
        typed = {override.lstrip("+").partition("=")[0] for override in node.overrides.hydra}
        values: Any = OmegaConf.to_container(node.launcher, resolve=True)
        given = {name.replace("-", "_"): v for name, v in values["additional_parameters"].items()}
        return given | {
            name: value
            for name, value in values.items()
            if value is not None
            and (value != defaults.get(name) or f"hydra.launcher.{name}" in typed)
        }

    def _merged_with(self, given: dict[str, Any]) -> dict[str, Any]:
        """Submitit's options. What the user has set, in either place, comes before a default."""
        options: dict[str, Any] = {"setup": [*_SETUP, *given.get("setup", [])]}
        for name, option in _OPTIONS.items():
            value = getattr(self, name)
            rivals = _RIVALS.get(name, set()) & given.keys()
            if value in (getattr(Slurm, name), None):
                value = given.get(option, None if rivals else value)
            elif rivals:
                raise InputError(f"SLURM takes launcher.{name} or {min(rivals)}, but not both.")
            elif given.get(option, value) != value:
                warn(f"launcher.{name}={value} replaces hydra.launcher.{option}={given[option]}.")
            options[option] = value
        gres = given.get("gres")
        if self.gpus and not _GPU_OPTIONS & given.keys() and "gpu" not in str(gres):
            options["gres"] = ",".join(filter(None, [gres, f"gpu:{self.gpus}"]))
        return options


def _feed(arrays: Arrays, queue: Queue, jobs: Sequence[JobFile], refused: int, most: int) -> None:
    """Submits `jobs` as room appears, and keeps at most `most` of the sweep's in the queue.

    A site's limit also counts the user's other jobs, so it is found by trying, each time anew.
    """
    size, before, in_vain = max(1, refused // 2), 0, 0
    while True:
        held = queue.held()
        size = max(size, before - held)
        while size and jobs and held < most:
            array = jobs[: min(size, most - held)]
            try:
                arrays.submit(array, most)
                jobs, held, in_vain = jobs[len(array) :], held + len(array), 0
            except TooManyJobs:
                size = len(array) // 2
                if not (size or held or other_jobs()) and (in_vain := in_vain + 1) > 1:
                    raise  # no job will end and make room
        if not jobs:
            return
        size, before = 1, held
        queue.pause()
