"""Hands job files to Hydra's launchers. joblib's processes import this, so it loads no torch."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, open_dict

from untrained.sweeps.jobfile import JobFile


class _FrozenConfigs:
    """Stands in for Hydra's config loader, which would read `conf/` again as each job starts."""

    def load_sweep_config(self, master: DictConfig, overrides: Sequence[str]) -> DictConfig:
        config = copy.deepcopy(master)
        with open_dict(config):
            config.job = overrides[0].removeprefix("job=")
        return config


def _call(function: Callable[[JobFile], Any], folder: Path, config: DictConfig) -> Any:
    return function(JobFile(folder / f"{config.job}.json"))


@dataclass(frozen=True)
class Hydra:
    context: HydraContext
    config: DictConfig

    def launch(
        self, function: Callable[[JobFile], Any], jobs: Sequence[JobFile], **options: Any
    ) -> Sequence[Any]:
        """Runs `function` on each job through `hydra/launcher`, with `options` set on it."""
        config = copy.deepcopy(self.config)
        with open_dict(config):
            config.hydra.sweep.dir = str(jobs[0].sweep)
            config.hydra.launcher.update(options)
        launcher = Plugins.instance().instantiate_launcher(
            HydraContext(_FrozenConfigs(), self.context.callbacks),  # type: ignore[arg-type]
            partial(_call, function, jobs[0].path.parent),
            config,
        )
        return launcher.launch([[f"job={job.path.stem}"] for job in jobs], int(jobs[0].path.stem))
