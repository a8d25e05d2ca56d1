"""A sweep's keys and launchers, for commands and functions that are no sweep themselves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from hydra import compose, initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra

from untrained.errors import CellsFailed, InputError
from untrained.progress import say
from untrained.results.store import Store
from untrained.sweeps import terminal
from untrained.sweeps.driver import Driver
from untrained.sweeps.hydra.app import CONFIG_ERRORS, config_folder, explained, prepared
from untrained.sweeps.hydra.grids import Grids
from untrained.sweeps.hydra.schema import SWEEP_KEYS
from untrained.sweeps.launchers.base import launcher_of
from untrained.sweeps.parts import Config
from untrained.sweeps.plan import Work

ENCODER_KEYS = ("encoder", "dim", "init", "pooling", "seed", "project_to")


@contextmanager
def _own_hydra() -> Iterator[ConfigLoader]:
    """The caller may be a Hydra program itself, whose configs are put back afterwards."""
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(config_folder()), version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    except CONFIG_ERRORS as error:
        raise explained(error) from None
    finally:
        GlobalHydra.instance().hydra = callers


def group_of(override: str) -> str:
    """`encoder` for both `encoder=esn` and `encoder.sparsity=0`."""
    return override.lstrip("+").partition("=")[0].partition(".")[0]


def configs(overrides: Sequence[str], most: int) -> list[Config]:
    """The first points of a sweep. Of two values for one key, the later counts."""
    with _own_hydra() as loader:
        grids = Grids(loader, "config", [prepared(override) for override in overrides])
        return list(islice(grids.points(), most))


def single_config(overrides: Sequence[str]) -> Config:
    config, *others = configs(overrides, 2)
    if others:
        raise InputError("This command runs no sweep: give each key one value.")
    return config


class Runner:
    """The store and the launcher that `overrides` name."""

    def __init__(self, overrides: Sequence[str]) -> None:
        own = [prepared(override) for override in overrides if group_of(override) in SWEEP_KEYS]
        with _own_hydra():
            config = compose("config", own, return_hydra_config=True)
            self.store, self._launcher = Store(config.store), launcher_of(config)

    def run(self, cells: Sequence[Work], name: str) -> None:
        """Returns when every cell has a result in the store."""
        driver = Driver(cells, self.store, name)
        say(driver.plan())
        if failures := driver.run(self._launcher):
            terminal.show_failures(failures)
            raise CellsFailed(
                f"{len(failures):,} of {len(cells):,} cells failed, and the rest are kept. "
                f"The first error: {next(iter(failures.values()))}"
            )
