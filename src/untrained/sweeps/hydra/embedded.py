"""A sweep's keys and launchers, for commands and functions that are no sweep themselves."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice, starmap

from hydra import compose
from hydra.core.config_loader import ConfigLoader

from untrained.errors import CellsFailed, InputError, UntrainedError
from untrained.progress import say
from untrained.results.store import Result, Store
from untrained.results.tracking import Tracker, TrackingError
from untrained.sweeps import terminal
from untrained.sweeps.checker import Checker
from untrained.sweeps.choices import Choice, Config, config_folder
from untrained.sweeps.direct import as_result, score_here
from untrained.sweeps.driver import Driver
from untrained.sweeps.editions import Editions
from untrained.sweeps.hydra.app import CONFIG_ERRORS, explained, prepared
from untrained.sweeps.hydra.grids import Grids
from untrained.sweeps.known import Known
from untrained.sweeps.launchers.base import launcher_of
from untrained.sweeps.launchers.handover import own_hydra
from untrained.sweeps.plan import Planner
from untrained.sweeps.relabel import name_models
from untrained.sweeps.request import Request

ENCODER_KEYS = ("encoder", "dim", "init", "pooling", "seed", "project_to", "join", "fuse")


@contextmanager
def _own_hydra() -> Iterator[ConfigLoader]:
    try:
        with own_hydra(config_folder()) as loader:
            yield loader
    except CONFIG_ERRORS as error:
        raise explained(error) from None


def group_of(override: str) -> str:
    """`encoder` for both `encoder=esn` and `encoder.sparsity=0`."""
    return override.lstrip("+").partition("=")[0].partition(".")[0]


def check_keys(overrides: Sequence[str], usable: Collection[str]) -> None:
    if isinstance(overrides, str):
        raise InputError("overrides should be a list of KEY=VALUE strings, not one string.")
    for key in overrides:
        if not isinstance(key, str) or "=" not in key or group_of(key) not in usable:
            raise InputError(f"Cannot use {key!r}: KEY=VALUE may set {', '.join(usable)} here.")


def configs(overrides: Sequence[str], most: int, **defaults: Choice) -> list[Config]:
    """The first points of a sweep. A group that `overrides` do not choose from has its default."""
    with _own_hydra() as loader:
        grids = Grids(loader, "config", [prepared(key) for key in overrides], defaults)
        return list(islice(grids.points(), most))


def single_config(overrides: Sequence[str], **defaults: Choice) -> Config:
    config, *others = configs(overrides, 2, **defaults)
    if others:
        raise InputError("This command runs no sweep: give each key one value.")
    return config


class Runner:
    """The launcher that `overrides` name, and their store or else `store`."""

    def __init__(self, overrides: Sequence[str], store: str | os.PathLike[str]) -> None:
        own = [
            prepared(key) for key in overrides if group_of(key) in ("store", "launcher", "known")
        ]
        self.planner = Planner()
        with _own_hydra():
            config = compose("config", own, return_hydra_config=True)
            self._launcher = launcher_of(config, self.planner.loader)
        self.store = Store(config.store if "store" in map(group_of, own) else os.fspath(store))
        self.known = Known([*map(str, config.known or [])], self.store)
        self._editions = Editions(self.store, self.planner.loader)
        self.checker = Checker(self.store, self.planner, self._launcher, self._editions)

    def run(self, requests: Sequence[Request], name: str) -> list[list[Result]]:
        """Each request's results: those of blueprints from the store, once their jobs have run."""
        planned = [self.planner.cells_of(request) for request in requests]
        checked = iter(self._editions.checked([work for own in planned for work in own]))
        planned = [[*islice(checked, len(own))] for own in planned]
        works = {work.cell.id: work for own in planned for work in own}
        known = self.known.among(works.values())
        if name_models(chain.from_iterable(planned), self.store):
            with suppress(TrackingError):  # the driver warns of that
                Tracker(self.store).label_runs()
        if works:
            cells = [work for cell_id, work in works.items() if cell_id not in known]
            driver = Driver(cells, self.store, name, len(known))
            say(driver.plan())
            if failures := driver.run(self._launcher, catch_up=False):
                terminal.show_failures(failures)
                raise CellsFailed(
                    f"{len(failures):,} of {len(cells):,} cells failed, and the rest are kept. "
                    f"The first error: {next(iter(failures.values()))}"
                )
        return [
            [known.get(work.cell.id) or self._stored(work.cell.id) for work in own]
            + [*starmap(as_result, here.items())]
            for own, here in zip(planned, score_here(*requests), strict=True)
        ]

    def _stored(self, cell_id: str) -> Result:
        if result := self.store.read(cell_id):
            return result
        raise UntrainedError(f"{self.store.path_of(cell_id)} has gone. Run the command again.")
