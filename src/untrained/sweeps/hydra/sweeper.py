"""What `hydra/sweeper=untrained` does: plan, run what is missing, and show the outcome."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hydra.types import HydraContext
from omegaconf import DictConfig

from untrained.errors import CellsFailed, InputError
from untrained.io.files import as_argument
from untrained.progress import progress
from untrained.results.store import Store
from untrained.results.table import results_table
from untrained.sweeps import terminal
from untrained.sweeps.activity import Activity
from untrained.sweeps.driver import Driver
from untrained.sweeps.hydra.grids import Grids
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


def sweep(
    context: HydraContext, config: DictConfig, arguments: Sequence[str], show_status: bool
) -> None:
    store = Store(config.store)
    launcher = launcher_of(config, context.callbacks)
    grids = Grids(context.config_loader, config.hydra.job.config_name, arguments)
    with progress("Checking configs and reading data", None), _without_collections():
        points = list(grids.points())  # every key is checked before any data is fetched
        planner = Planner()
        cells = planner.plan(Winners(store, planner, arguments).resolve(points))
    if not cells:
        raise InputError("The sweep is empty.")
    driver = Driver(cells, store, "+".join(grids.experiments) or "sweep")
    if show_status:
        terminal.show_status(
            [work.cell for work in cells], driver.watcher.results, Activity.of(store)
        )
        return
    print(driver.plan(), flush=True)
    if config.dry_run:
        return
    failures = driver.run(launcher)
    terminal.show_scores(results_table(driver.watcher.results.values()))
    if failures:
        terminal.show_failures(failures)
        raise CellsFailed(f"{len(failures):,} of {len(cells):,} cells failed; the rest are kept.")
    report = as_argument(store.folder / "report")
    print(f"Tables and plots: untrained report --store {store} --out {report}")
