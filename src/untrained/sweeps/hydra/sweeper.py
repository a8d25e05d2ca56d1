"""What `hydra/sweeper=untrained` does: plan, run what is missing, and show the outcome."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from untrained.credentials import without_secrets
from untrained.errors import CellsFailed, InputError
from untrained.io.files import as_argument
from untrained.progress import progress
from untrained.results.earlier import Earlier
from untrained.results.store import Store
from untrained.results.tuning import as_list
from untrained.sweeps import terminal
from untrained.sweeps.activity import Activity
from untrained.sweeps.driver import Driver
from untrained.sweeps.editions import Editions
from untrained.sweeps.hydra.grids import Grids, add_defaults
from untrained.sweeps.hydra.schema import WholeSweep
from untrained.sweeps.hydra.winners import Winners
from untrained.sweeps.launchers.base import launcher_of
from untrained.sweeps.plan import Planner
from untrained.sweeps.sending import sent_by


@contextmanager
def _without_collections() -> Iterator[None]:
    """Planning makes millions of lasting objects, which the collector would visit many times."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the next collections would visit them after all
        gc.enable()


def show_config(config: DictConfig, arguments: Sequence[str]) -> None:
    overrides = OverridesParser.create().parse_overrides(list(arguments))
    if any(override.is_sweep_override() for override in overrides):
        raise InputError("To print a config, give each key one value.")
    values: Any = OmegaConf.to_container(config)
    del values["hydra"]
    print(OmegaConf.to_yaml(without_secrets(add_defaults(values))), end="")


def _flags(config: DictConfig) -> list[str]:
    """What another command needs to find the same config files."""
    sources = config.hydra.runtime.config_sources
    folders = [source.path for source in sources if source.provider == "command-line"]
    return [part for folder in folders for part in ("--config-dir", folder)]


def sweep(
    context: HydraContext, config: DictConfig, arguments: Sequence[str], show_status: bool
) -> None:
    listed: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, "known"), resolve=True)
    whole = WholeSweep(str(config.store), listed["known"], config.dry_run)
    store = Store(whole.store)
    earlier = Earlier(store, [] if whole.known is None else as_list(whole.known))
    planner = Planner()
    launcher = launcher_of(config, planner.parts, context.callbacks)
    grids = Grids(context.config_loader, config.hydra.job.config_name, arguments)
    with progress("Checking configs and reading data", None), _without_collections():
        points = list(grids.points())  # every key is checked before any data is fetched
        exported = earlier.only_exported()
        winners = Winners(lambda: earlier.table, planner, grids, arguments, _flags(config))
        cells = planner.plan(winners.resolve(points))
    if not cells:
        raise InputError("The sweep is empty.")
    cells = Editions(store, planner.parts).checked(cells)
    # An export has no witness of the encoder that made it.
    known = exported & {work.cell.id for work in cells if not work.may_be_stale}
    others = [work for work in cells if work.cell.id not in known]
    driver = Driver(others, store, "+".join(grids.experiments) or "sweep", len(known))
    if show_status:
        done = known.union(driver.watcher.results)
        terminal.show_status([work.cell for work in cells], done, Activity.of(store))
        return
    to_run = (work for work in others if work.cell.id not in driver.watcher.results)
    print(driver.plan(), *sent_by(to_run, planner.parts), sep="\n", flush=True)
    if whole.dry_run:
        return
    failures = driver.run(launcher) if others else {}
    store.create()
    terminal.show_scores(earlier.beside(driver.watcher.results.values(), known))
    if failures:
        terminal.show_failures(failures)
        raise CellsFailed(f"{len(failures):,} of {len(cells):,} cells failed; the rest are kept.")
    sources = [f"--store {store}"] if others else []
    if earlier.exports:
        sources += ["--results", *map(as_argument, earlier.exports)]
    report = as_argument(store.folder / "report")
    print(f"Tables and plots: untrained report {' '.join(sources)} --out {report}")
