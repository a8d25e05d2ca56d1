"""`launcher=slurm`: job arrays, through Hydra's submitit launcher."""

import logging
import math
import os
import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import submitit
from hydra.core.singleton import Singleton
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher
from submitit.core.utils import FailedJobError

from untrained.errors import InputError, UntrainedError
from untrained.progress import say
from untrained.settings import Count, Natural
from untrained.sweeps.job import run_job
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.base import Launcher
from untrained.sweeps.parts import Config
from untrained.sweeps.queue import array_name, job_numbered, slurm_folder, submitted_mark


@dataclass(eq=False)
class Slurm(Launcher):
    partition: str | None = None
    account: str | None = None
    gpus: Natural = 0
    cpus: Count = 4
    memory_gb: Count = 16
    minutes: Count = 240
    requeues: Natural = 20
    parallel_jobs: Count = 64
    array_size: Count = 1000

    def prepare(self, configs: Sequence[Config], jobs: int) -> None:
        # Devices are not looked for here: a login node seldom has the GPUs that its jobs get.
        if not shutil.which("sbatch"):
            raise InputError("launcher=slurm needs the command sbatch, which is not on the PATH.")
        if not self.gpus and any(config["device"].startswith("cuda") for config in configs):
            raise InputError("device=cuda needs launcher.gpus=1.")

    def run(self, jobs: Sequence[JobFile]) -> dict[str, str]:
        logging.getLogger("submitit").setLevel(logging.ERROR)
        sweep, arrays = jobs[0].sweep, math.ceil(len(jobs) / self.array_size)
        given = self.hydra.config.hydra.launcher
        launcher = self.hydra.launcher(
            partial(_run_numbered, sweep),
            sweep,
            partition=self.partition or given.partition,
            account=self.account or given.account,
            gres=given.gres or (f"gpu:{self.gpus}" if self.gpus else None),
            cpus_per_task=self.cpus,
            mem_gb=self.memory_gb,
            timeout_min=self.minutes,
            max_num_timeout=self.requeues,
            array_parallelism=max(1, self.parallel_jobs // arrays),
            setup=[f"export OMP_NUM_THREADS={self.cpus}", *(given.setup or [])],
        )
        for start in range(0, len(jobs), self.array_size):
            try:
                _submit(launcher, jobs[start : start + self.array_size])
            except FailedJobError as error:
                raise UntrainedError(f"SLURM refused the jobs: {str(error).strip()}") from None
        submitted_mark(sweep).touch()
        return {}


def _submit(launcher: SlurmLauncher, array: Sequence[JobFile]) -> None:
    """What `launcher.launch` does, but for the wait.

    That wait never ends after a cancel on a cluster without accounting. The driver watches the
    queue and the store instead.
    """
    shared = {field.name for field in fields(BaseQueueConf)}
    options = {
        name if name in shared else f"slurm_{name}": value
        for name, value in {**launcher.params, "name": array_name(array[0])}.items()
        if name not in ("submitit_folder", "max_num_timeout")
    }
    executor = submitit.AutoExecutor(
        slurm_folder(array[0].sweep),
        "slurm",
        slurm_max_num_timeout=launcher.params["max_num_timeout"],
    )
    executor.update_parameters(**options)
    state = Singleton.get_state()
    numbers = [int(job.path.stem) for job in array]
    calls = [([f"job={number}"], "hydra.sweep.dir", number, "", state) for number in numbers]
    first, *_ = executor.map_array(launcher, *zip(*calls, strict=True))
    say(f"Submitted {len(array):,} to SLURM as {first.job_id.partition('_')[0]}.")


def _run_numbered(sweep: Path, number: int) -> dict[str, str]:
    """Runs on the node, where submitit requeues the job from a signal handler, and then exits."""
    warning = signal.Signals[f"SIG{submitit.JobEnvironment.USR_SIG}"]
    requeue: Any = signal.getsignal(warning)

    def requeue_and_end(*arguments: Any) -> None:
        try:
            requeue(*arguments)
        except SystemExit:  # which the job would take for a failure of the encoder
            os._exit(255)

    signal.signal(warning, requeue_and_end)
    return run_job(job_numbered(sweep, number))
