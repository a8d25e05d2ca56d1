"""The values of `launcher=`, and the simplest of them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, ClassVar

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from untrained.devices import find_device
from untrained.evaluation.loop import Machine
from untrained.settings import Settings
from untrained.sweeps.choices import Choice
from untrained.sweeps.job import run_job
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.handover import Hydra
from untrained.sweeps.loader import Loader
from untrained.sweeps.plan import Work


def devices_of(machines: Iterable[Machine]) -> set[str]:
    return {name for machine in machines for name in (machine.device, machine.probe_device)}


@dataclass(eq=False)
class Launcher(Settings, ABC):
    """A value of `launcher=`."""

    runs_here: ClassVar[bool] = False  # in the driver's process
    hydra: Hydra = field(init=False, repr=False)
    loader: Loader = field(init=False, repr=False)  # what the planner has read

    def prepare(self, machines: Collection[Machine], jobs: int) -> None:
        """Checks that jobs can run on what their cells ask for."""
        for device in devices_of(machines):
            find_device(device)

    def placed(self, machine: Machine) -> Machine:
        """What a job gets, once `prepare` has settled what the cells leave to the launcher."""
        return machine

    def placed_cells(self, cells: Iterable[Work]) -> list[Work]:
        placed = cache(lambda spec: replace(spec, machine=self.placed(spec.machine)))
        return [replace(work, spec=placed(work.spec)) for work in cells]

    def requested(self) -> list[str]:
        """For a dry run: what each job would ask a scheduler for."""
        return []

    @abstractmethod
    def run(self, jobs: Sequence[JobFile]) -> dict[str, str]:
        """Returns when the jobs have ended or are queued, with any cells' errors that it knows."""


def launcher_of(config: DictConfig, loader: Loader, callbacks: Any = None) -> Launcher:
    """`config` has its `hydra` node. `callbacks` are those of a running Hydra program."""
    group: Any = OmegaConf.to_container(config.launcher, resolve=True)
    launcher = Choice.from_config(group).make(f"launcher={config.hydra.runtime.choices.launcher}")
    launcher.hydra, launcher.loader = Hydra.of(config, callbacks or Callback()), loader
    return launcher


@dataclass(eq=False)
class Serial(Launcher):
    runs_here = True

    def run(self, jobs: Sequence[JobFile]) -> dict[str, str]:
        # Each Hydra job costs a composition, so one runs them all, unless the user has chosen a
        # launcher that can spread them.
        is_basic = self.hydra.config.hydra.runtime.choices["hydra/launcher"] == "basic"
        count, loader = (1, self.loader) if is_basic else (len(jobs), None)

        def run_share(first: int) -> dict[str, str]:
            failed = [run_job(job, loader) for job in jobs[first::count]]
            return {cell: error for errors in failed for cell, error in errors.items()}

        return self.hydra.launch(run_share, range(count), jobs[0].sweep)
