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
    show_config: bool = False  # for `--cfg job`


ConfigStore.instance().store("untrained", UntrainedSweeperConf, "hydra/sweeper")


class UntrainedSweeper(Sweeper):
    def __init__(self, show_status: bool, show_config: bool) -> None:
        self.show_status, self.show_config = show_status, show_config

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context, self.config = hydra_context, config

    def sweep(self, arguments: list[str]) -> Any:
        from untrained.sweeps.hydra.sweeper import show_config, sweep

        assert self.hydra_context is not None and self.config is not None
        if self.show_config:
            return show_config(self.config, arguments)
        return sweep(self.hydra_context, self.config, arguments, self.show_status)
