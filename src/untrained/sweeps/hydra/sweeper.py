"""What `hydra/sweeper=untrained` does: plan, run what is missing, and show the outcome."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from untrained.errors import CellsFailed, InputError
from untrained.io.files import as_argument
from untrained.progress import progress
from untrained.results.store import Store
from untrained.results.table import results_table
from untrained.sweeps import terminal
from untrained.sweeps.activity import Activity
from untrained.sweeps.driver import Driver
from untrained.sweeps.hydra.grids import Grids, add_defaults
from untrained.sweeps.hydra.schema import WholeSweep
from untrained.sweeps.launchers.base import launcher_of
from untrained.sweeps.plan import Planner
from untrained.sweeps.winners import Winners


@contextmanager
def _without_collections() -> Iterator[None]:
    """Planning makes millions of lasting objects, which the collector would visit many times."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def show_config(config: DictConfig, arguments: Sequence[str]) -> None:
    if any(
        one.is_sweep_override() for one in OverridesParser.create().parse_overrides([*arguments])
    ):
        raise InputError("To print a config, give each key one value.")
    values: Any = OmegaConf.to_container(config)
    del values["hydra"]
    print(OmegaConf.to_yaml(add_defaults(values)), end="")


def sweep(
    context: HydraContext, config: DictConfig, arguments: Sequence[str], show_status: bool
) -> None:
    whole = WholeSweep(str(config.store), config.dry_run)
    store = Store(whole.store)
    launcher = launcher_of(config, context.callbacks)
    grids = Grids(context.config_loader, config.hydra.job.config_name, arguments)
    with progress("Checking configs and reading data", None), _without_collections():
        points = list(grids.points())  # every key is checked before any data is fetched
        planner = Planner()
        winners = Winners(lambda: results_table(store.results()), planner, grids, arguments)
        cells = planner.plan(map(planner.request, winners.resolve(points)))
    if not cells:
        raise InputError("The sweep is empty.")
    driver = Driver(cells, store, "+".join(grids.experiments) or "sweep")
    if show_status:
        terminal.show_status(
            [work.cell for work in cells], driver.watcher.results, Activity.of(store)
        )
        return
    print(driver.plan(), flush=True)
    if whole.dry_run:
        return
    failures = driver.run(launcher)
    terminal.show_scores(results_table(driver.watcher.results.values()))
    if failures:
        terminal.show_failures(failures)
        raise CellsFailed(f"{len(failures):,} of {len(cells):,} cells failed; the rest are kept.")
    report = as_argument(store.folder / "report")
    print(f"Tables and plots: untrained report --store {store} --out {report}")
