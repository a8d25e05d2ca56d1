"""Builds what a config names: word vectors, encoders, data sources and evaluators."""

import dataclasses
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from untrained.encoders.adapters.custom import Custom
from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder
from untrained.errors import InputError, describe
from untrained.io.files import canonical_json
from untrained.results.cell import SHARED_SETTINGS
from untrained.settings import build, setting_names
from untrained.tasks.demo import demo_vectors_file
from untrained.tasks.sources import Reference
from untrained.tasks.task import Task
from untrained.vectors.base import WordVectors
from untrained.vectors.sources import VectorSource, load_vectors

Config = dict[str, Any]  # the resolved config of one point of a sweep, as plain values


@dataclass(eq=False)
class DemoVectors(VectorSource):
    """The generated vectors that go with the demo's tasks."""

    def open(self) -> WordVectors:
        return load_vectors(demo_vectors_file())


def target_of(group: Mapping[str, Any]) -> Any:
    return _imported(str(group["_target_"]))


@cache
def _imported(target: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # last, so that a user's files hide no library
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:  # a user's module may fail in any way
        raise InputError(f"Cannot import _target_={target}: {describe(error)}") from None


def make(group: Mapping[str, Any], owner: str, **offered: Any) -> Any:
    """Builds a config group's `_target_` from its settings, and those of `offered` that it has."""
    kind = target_of(group)
    names = setting_names(kind)
    values = {name: value for name, value in offered.items() if name in names and value is not None}
    values |= {name: value for name, value in group.items() if name not in ("_target_", "_name_")}
    return build(kind, values, owner)


def _custom(config: Config) -> Custom:
    group = config["encoder"]
    if group["_target_"] is None:
        raise InputError("encoder=custom needs encoder._target_=package.module.Class.")
    values = {name: value for name, value in group.items() if name not in ("_target_", "_name_")}
    values |= {name: config[name] for name in ("seed", "dim", "device")}
    values |= {"factory": target_of(group), "target": group["_target_"]}
    return build(Custom, values, "encoder")


class Parts:
    """Opens each set of word vectors and reads each task once."""

    def __init__(self) -> None:
        self._vectors: dict[str, tuple[WordVectors, dict[str, Any]]] = {}
        self._tasks: dict[str, Task] = {}

    def task(self, reference: Reference) -> Task:
        key = canonical_json([reference.data, reference.location])
        if key not in self._tasks:
            self._tasks[key] = reference.read()
        return self._tasks[key]

    def encoder(self, config: Config) -> tuple[Encoder, dict[str, Any]]:
        """The encoder, and the identity of its word vectors."""
        encoder, identity = self._unprojected(config)
        if width := config.get("project_to"):
            encoder = Projected(encoder, dim=width, seed=config["seed"])
        return encoder, identity

    def _unprojected(self, config: Config) -> tuple[Encoder, dict[str, Any]]:
        if "args" in config["encoder"]:
            return _custom(config), {}
        kind = target_of(config["encoder"])
        if not (dataclasses.is_dataclass(kind) and issubclass(kind, Encoder)):  # type: ignore[arg-type]
            raise InputError(f"Use encoder=custom for {config['encoder']['_target_']}.")
        vectors, identity = self.vectors(config) if "vectors" in setting_names(kind) else (None, {})
        offered = {name: config[name] for name in (*SHARED_SETTINGS, "seed", "device")}
        return make(config["encoder"], "encoder", vectors=vectors, **offered), identity

    def vectors(self, config: Config) -> tuple[WordVectors, dict[str, Any]]:
        """The word vectors, and their identity."""
        group = config["vectors"]
        key = canonical_json(group)
        if key in self._vectors:
            return self._vectors[key]
        source = make(group, "vectors", seed=config["seed"])
        if isinstance(source, WordVectors):  # random vectors: cheap, and different for each seed
            return source, {"name": group["_name_"], **source.identity}
        vectors = source.open()
        identity = {"name": group["_name_"], **vectors.identity}
        if declared := group.get("stands_for"):
            identity["stands_for"] = declared
        self._vectors[key] = vectors, identity
        return vectors, identity
