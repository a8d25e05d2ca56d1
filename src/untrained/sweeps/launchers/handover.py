"""Hands numbered jobs to Hydra's launchers. joblib's processes import this: it loads no torch."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from untrained.credentials import without_secrets
from untrained.errors import InputError
from untrained.io.files import write_text
from untrained.sweeps.carried import carry, split_off_secrets, with_secrets

_FROZEN = "frozen"


@contextmanager
def own_hydra(folder: Path) -> Iterator[ConfigLoader]:
    """Hydra on `folder`. The caller may be a Hydra program, whose configs are put back after."""
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(folder), version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    finally:
        GlobalHydra.instance().hydra = callers


@dataclass(frozen=True)
class Hydra:
    config: DictConfig
    callbacks: Any
    secret_variables: str | None = None  # carries the secrets of `hydra.job.env_set`

    @classmethod
    def of(cls, config: DictConfig, callbacks: Any) -> "Hydra":
        """With no secret in its config, which launchers write to YAML, pickles and scripts."""
        config = copy.deepcopy(config)
        node = config.hydra
        variables, carrier = split_off_secrets(dict(node.job.env_set))
        with open_dict(config):
            node.job.env_set, node.job.env_copy = variables, []  # Hydra has done the copying
            node.job.override_dirname, node.overrides.task = "", []
            node.overrides.hydra = [key.partition("=")[0] for key in node.overrides.hydra]
            if lines := node.launcher.get("setup"):
                node.launcher.setup = [_carried_if_secret(line) for line in lines]
            options = OmegaConf.to_container(node.launcher, resolve=True)
            if without_secrets(options) != options:
                raise InputError(
                    "An option under hydra.launcher holds a secret, which would be written to the "
                    "jobs' script. Put it in the environment instead: jobs inherit that."
                )
            values: Any = OmegaConf.to_container(config)
            for key in values.keys() - {"hydra"}:
                if (public := without_secrets(values[key])) != values[key]:
                    del config[key]
                    config[key] = public
        return cls(config, callbacks, carrier)

    def launcher(self, function: Callable[[int], Any], sweep: Path, **options: Any) -> Any:
        """`hydra/launcher`, with `options` set on it. Its job `job=N` calls `function(N)`.

        Hydra composes each job's config when the job starts. It does so from a copy in the
        sweep's folder, so that an edit to `conf/` cannot reach a job that is queued.
        """
        config = copy.deepcopy(self.config)
        with open_dict(config):
            config.hydra.sweep.dir = str(sweep)
            config.hydra.job.config_name = _FROZEN
            config.hydra.overrides.hydra = []
            config.hydra.launcher.update(options)
        write_text(sweep / f"{_FROZEN}.yaml", _frozen(config))
        with own_hydra(sweep) as loader:
            context = HydraContext(loader, self.callbacks)
        task = partial(_call, function, self.secret_variables)
        return Plugins.instance().instantiate_launcher(context, task, config)

    def launch(
        self, function: Callable[[int], Any], numbers: Iterable[int], sweep: Path, **options: Any
    ) -> dict[str, str]:
        """Waits for the jobs, and joins the errors that they return."""
        jobs = [[f"job={number}"] for number in numbers]
        returned = self.launcher(function, sweep, **options).launch(jobs, 0)
        return {cell: error for job in returned for cell, error in job.return_value.items()}


def _call(function: Callable[[int], Any], secret_variables: str | None, config: Any) -> Any:
    with env_override(with_secrets({}, secret_variables)):
        return function(config.job)


def _carried_if_secret(line: str) -> str:
    return line if without_secrets(line) == line else f'eval "${carry(line)}"'


def _frozen(config: DictConfig) -> str:
    values: Any = OmegaConf.to_container(config)
    needed = ("job", "job_logging", "output_subdir", "sweep", "verbose")
    values["hydra"] = {name: values["hydra"][name] for name in needed}
    defaults = ["_self_", {"override hydra/job_logging": "none"}]
    return OmegaConf.to_yaml({"defaults": defaults, **values, "job": None})
