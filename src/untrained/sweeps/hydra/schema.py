"""The top-level keys and their defaults. A group has the settings of the class that it names."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from untrained import defaults
from untrained.errors import InputError, unknown
from untrained.evaluation.budget import Budget
from untrained.evaluation.loop import Machine
from untrained.settings import Natural, Settings, setting_names
from untrained.sweeps.choices import defaults_of
from untrained.sweeps.request import Blueprint


@dataclass
class _Point:
    seed: Natural = defaults.SEED
    tasks: Any = "downstream"
    name: str | None = None
    join: Any = None  # as they are typed; `Blueprint.from_config` reads these two
    fuse: Any = None


@dataclass(eq=False)
class WholeSweep(Settings):
    store: str = defaults.STORE
    known: str | list[str] | None = None  # exports, whose cells count as done
    dry_run: bool = False


GROUPS = ("encoder", "vectors", "data", "protocol", "evaluator")  # those that a sweep may vary
SWEEP_KEYS = (*setting_names(WholeSweep), "launcher", "experiment")  # no part of a point's config
# Each plain key, and the class that declares its type and its default.
DECLARED = {
    name: kind
    for kind in (Blueprint, _Point, Budget, Machine, WholeSweep)
    for name in setting_names(kind)
    if name not in GROUPS
}
_SCHEMA: dict[str, Any] = {name: defaults_of(kind)[name] for name, kind in DECLARED.items()}
_SCHEMA |= {group: {} for group in (*GROUPS, "launcher", "experiment")}
KEYS = list(_SCHEMA)

ConfigStore.instance().store("schema", _SCHEMA)


def unknown_option(group: str, name: str, options: Iterable[str]) -> InputError:
    """A path in place of an option's name is a common slip."""
    if group == "vectors" and Path(name).is_file():
        return InputError(f"For a file, write vectors=file vectors.path={name}")
    if group == "data" and Path(name).is_dir():
        return InputError(f"For a folder, write data=senteval data.root={name}")
    return unknown(group, name, options)
