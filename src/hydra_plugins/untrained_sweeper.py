"""Registers `hydra/sweeper=untrained`. Every Hydra program imports this, so it loads nothing."""

from dataclasses import dataclass
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


@dataclass
class UntrainedSweeperConf:
    _target_: str = "hydra_plugins.untrained_sweeper.UntrainedSweeper"
    show_status: bool = False  # for `untrained status`


ConfigStore.instance().store("untrained", UntrainedSweeperConf, "hydra/sweeper")


class UntrainedSweeper(Sweeper):
    def __init__(self, show_status: bool) -> None:
        self.show_status = show_status

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context, self.config = hydra_context, config

    def sweep(self, arguments: list[str]) -> Any:
        from untrained.sweeps.hydra.sweeper import sweep

        assert self.hydra_context is not None and self.config is not None
        return sweep(self.hydra_context, self.config, arguments, self.show_status)
