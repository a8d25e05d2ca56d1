"""The values of `launcher=`, and the simplest of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from omegaconf import DictConfig, OmegaConf

from untrained.devices import find_device
from untrained.settings import Settings
from untrained.sweeps.job import run_job
from untrained.sweeps.jobfile import JobFile
from untrained.sweeps.launchers.handover import Hydra
from untrained.sweeps.parts import Config, Parts, make


@dataclass(eq=False)
class Launcher(Settings, ABC):
    """A value of `launcher=`."""

    def prepare(self, configs: Sequence[Config], jobs: int) -> None:
        """Checks that the configs can run, and may fill in what they leave to the launcher."""
        for device in {config["device"] for config in configs}:
            find_device(device)

    @abstractmethod
    def run(self, hydra: Hydra, jobs: Sequence[JobFile]) -> dict[str, str]:
        """Returns when the jobs have ended or are queued, with any cells' errors that it knows."""


def launcher_of(config: DictConfig) -> Launcher:
    group: Any = OmegaConf.to_container(config.launcher, resolve=True)
    return make(group, f"launcher={config.hydra.runtime.choices.launcher}")


@dataclass(eq=False)
class Serial(Launcher):
    def run(self, hydra: Hydra, jobs: Sequence[JobFile]) -> dict[str, str]:
        errors: dict[str, str] = {}
        for returned in hydra.launch(partial(run_job, parts=Parts()), jobs):
            errors |= returned.return_value
        return errors
