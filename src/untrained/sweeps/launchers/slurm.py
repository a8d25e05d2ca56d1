"""`launcher=slurm`: job arrays, through Hydra's submitit launcher."""

import logging
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from unittest.mock import patch

import submitit
from submitit.core.utils import FailedJobError

from untrained.errors import InputError, UntrainedError
from untrained.progress import say
from untrained.settings import Count, Natural
from untrained.sweeps.job import run_job
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.base import Launcher
from untrained.sweeps.launchers.handover import Hydra
from untrained.sweeps.parts import Config
from untrained.sweeps.queue import array_name, slurm_folder, submitted_mark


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

    def run(self, hydra: Hydra, jobs: Sequence[JobFile]) -> dict[str, str]:
        logging.getLogger("submitit").setLevel(logging.ERROR)
        arrays = math.ceil(len(jobs) / self.array_size)
        given = hydra.config.hydra.launcher
        for start in range(0, len(jobs), self.array_size):
            array = jobs[start : start + self.array_size]
            options = {
                "name": array_name(array[0]),
                "submitit_folder": str(slurm_folder(array[0].sweep)),
                "partition": self.partition or given.partition,
                "account": self.account or given.account,
                "gres": given.gres or (f"gpu:{self.gpus}" if self.gpus else None),
                "cpus_per_task": self.cpus,
                "mem_gb": self.memory_gb,
                "timeout_min": self.minutes,
                "max_num_timeout": self.requeues,
                "array_parallelism": max(1, self.parallel_jobs // arrays),
                "setup": [f"export OMP_NUM_THREADS={self.cpus}", *(given.setup or [])],
            }
            # The launcher would wait for each job's pickled result, and for ever after a cancel
            # on a cluster without accounting. The driver watches the queue and the store instead.
            with patch.object(submitit.SlurmJob, "results", lambda job: [job.job_id]):
                try:
                    ids = hydra.launch(run_job, array, **options)
                except FailedJobError as error:
                    raise UntrainedError(f"SLURM refused the jobs: {str(error).strip()}") from None
            say(f"Submitted {len(ids):,} to SLURM as {ids[0].partition('_')[0]}.")
        submitted_mark(jobs[0].sweep).touch()
        return {}
