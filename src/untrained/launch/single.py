"""One config from a command line, for commands that take a sweep's keys but run no sweep."""

from collections.abc import Sequence
from itertools import islice

from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

from untrained.cells.parts import Config
from untrained.errors import InputError
from untrained.launch.app import CONFIG_ERRORS, config_folder, explained, prepared
from untrained.launch.grids import Grids


def single_config(overrides: Sequence[str]) -> Config:
    """Of two values for one key, the later counts."""
    try:
        with initialize_config_dir(str(config_folder()), version_base="1.3"):
            loader = GlobalHydra.instance().config_loader()
            grids = Grids(loader, "config", [prepared(override) for override in overrides])
            config, *others = islice(grids.points(), 2)
    except CONFIG_ERRORS as error:
        raise explained(error) from None
    if others:
        raise InputError("This command runs no sweep: give each key one value.")
    return config
