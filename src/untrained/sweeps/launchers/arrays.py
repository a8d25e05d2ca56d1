"""Submits arrays of Hydra's submitit jobs, without waiting for them.

Hydra's launcher would wait for each job's pickled result, and for ever after a cancel on a cluster
without accounting. The driver watches the queue and the store instead.
"""

import logging
import os
import re
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import submitit
from hydra.core.hydra_config import HydraConfig
from hydra.core.singleton import Singleton
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from submitit.core.utils import FailedJobError

from untrained.credentials import redacting_output
from untrained.errors import UntrainedError
from untrained.sweeps.job import run_job
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.handover import Hydra
from untrained.sweeps.queue import array_name, job_numbered, slurm_folder, submitted_mark

# How sbatch names a limit on submitted jobs, on an array's size, and on the whole cluster's jobs.
_LIMIT = re.compile(
    r"\w*(?:Max|Grp)Submit\w*|Invalid job array specification|Resource temporarily unavailable"
)
# Variables that say which cluster to ask and how, and nothing about a running job.
_USERS_OWN = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")


class TooManyJobs(UntrainedError):
    def __init__(self, message: str, limit: str) -> None:
        super().__init__(message)
        self.limit = limit


class Arrays:
    def __init__(self, hydra: Hydra, sweep: Path, options: Mapping[str, Any]) -> None:
        logging.getLogger("submitit").setLevel(logging.ERROR)
        self._launcher = hydra.launcher(partial(_run_numbered, sweep), sweep)
        self._options = {**self._launcher.params, **options}
        self._folder, self._mark = slurm_folder(sweep), submitted_mark(sweep)

    def submit(self, jobs: Sequence[JobFile], at_once: int) -> str:
        """Returns the array's id."""
        executor, state = self._executor(array_name(jobs[0]), at_once), Singleton.get_state()
        # The state is pickled, and a Hydra program that calls us has its own config in there.
        state["instances"] = {k: v for k, v in state["instances"].items() if k is not HydraConfig}
        numbers = [int(job.path.stem) for job in jobs]
        calls = [([f"job={number}"], "hydra.sweep.dir", number, "", state) for number in numbers]
        self._mark.unlink(missing_ok=True)
        try:
            with _outside_any_job():
                first, *_ = executor.map_array(self._launcher, *zip(*calls, strict=True))
        except FailedJobError as error:
            raise self._refusal(str(error).strip()) from None
        self._mark.touch()
        return first.job_id.partition("_")[0]

    def _executor(self, name: str, at_once: int) -> submitit.AutoExecutor:
        options = {**self._options, "name": name, "array_parallelism": at_once}
        del options["submitit_folder"]
        requeues = options.pop("max_num_timeout")
        executor = submitit.AutoExecutor(self._folder, "slurm", slurm_max_num_timeout=requeues)
        shared = {field.name for field in fields(BaseQueueConf)}
        executor.update_parameters(
            **{key if key in shared else f"slurm_{key}": value for key, value in options.items()}
        )
        return executor

    def _refusal(self, reason: str) -> UntrainedError:
        # Submitit leaves the pickles that it had written for the array, under their draft names.
        for path in self._folder.glob("[0-9a-f]" * 32 + ".pkl"):
            path.unlink()
        self._mark.touch()
        message = f"SLURM refused the jobs: {reason}"
        limit = _LIMIT.search(reason)
        return TooManyJobs(message, limit[0]) if limit else UntrainedError(message)


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """A driver in an allocation would pass its memory, CPUs and GPUs on to the jobs."""
    if "SLURM_JOB_ID" not in os.environ:
        yield
        return
    kept = {name: value for name, value in os.environ.items() if name.startswith(_USERS_OWN)}
    with submitit.helpers.clean_env(["CUDA_VISIBLE_DEVICES"]):
        os.environ.update(kept)
        yield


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
    with redacting_output():
        return run_job(job_numbered(sweep, number))
