"""Builds what a blueprint names, and reads tasks."""

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from untrained.credentials import remember
from untrained.encoders.adapters.compressed import Compressed
from untrained.encoders.adapters.custom import Builds, Custom
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.adapters.joined import Fused, Joined
from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.io.files import canonical_json
from untrained.results.cell import SHARED_SETTINGS
from untrained.settings import build, setting_names
from untrained.sweeps.choices import Choice, Config, defaults_of
from untrained.sweeps.request import Blueprint
from untrained.tasks.demo import demo_vectors_file
from untrained.tasks.sources import Reference
from untrained.tasks.task import Origin, Task
from untrained.vectors.base import WordVectors
from untrained.vectors.sources import VectorSource, load_vectors

# Settings that a sweep gives every dense encoder, with their defaults.
COMPRESSION = defaults_of(Compressed)


@dataclass(eq=False)
class DemoVectors(VectorSource):
    """The generated vectors that go with the demo's tasks."""

    def open(self) -> WordVectors:
        return load_vectors(demo_vectors_file())


class Loader:
    """Opens each set of word vectors and reads each task once."""

    def __init__(self) -> None:
        self._vectors: dict[str, tuple[WordVectors, dict[str, Any]]] = {}
        self._tasks: dict[str, Task] = {}
        self._builds = Builds()

    def task(self, origin: Origin) -> Task:
        if (key := _key_of(origin)) not in self._tasks:
            self._tasks[key] = Reference(origin.data, origin.location).read()
        return self._tasks[key]

    def keep(self, tasks: Iterable[Task]) -> None:
        """Tasks that have been read, so that a table is not read and described again."""
        self._tasks |= {_key_of(task.origin): task for task in tasks if task.origin}

    def encoder(
        self, blueprint: Blueprint, seed: int, device: str
    ) -> tuple[Encoder, dict[str, Any]]:
        """The encoder, and the identity of its first part's vectors."""
        encoder, vectors = self._first_part(blueprint, seed, device)
        for kind, parts in ((Joined, blueprint.join), (Fused, blueprint.fuse)):
            if parts:
                others, theirs = zip(*(self.encoder(p, seed, device) for p in parts), strict=True)
                encoder = kind([encoder, *others], vectors=[vectors, *theirs])
        return encoder, vectors

    def _first_part(
        self, blueprint: Blueprint, seed: int, device: str
    ) -> tuple[Encoder, dict[str, Any]]:
        """It is truncated, then projected, then quantised."""
        remember(blueprint.encoder.settings)  # before an error can quote them
        choice, (truncate, precision) = _without_compression(blueprint.encoder)
        identity: dict[str, Any] = {}
        offered = {name: getattr(blueprint, name) for name in SHARED_SETTINGS}
        offered |= {"seed": seed, "device": device}
        if choice.is_custom:
            own = {name: offered[name] for name in ("seed", "dim", "device")}
            encoder = _custom(choice, own | {"builds": self._builds})
        elif isinstance(choice.cls, type) and issubclass(choice.cls, Encoder):
            if "vectors" in setting_names(choice.cls):
                offered["vectors"], identity = self.vectors(blueprint.vectors, seed)
            encoder = as_encoder(choice.make("encoder", **offered))
        else:
            raise InputError(f"Use encoder=custom for {choice.target}.")
        if truncate is not None:
            encoder = Compressed(encoder, truncate=truncate)
        if blueprint.project_to:
            encoder = Projected(encoder, dim=blueprint.project_to, seed=seed)
        if precision != COMPRESSION["precision"]:
            encoder = Compressed(encoder, precision=precision)
        return encoder, identity

    def vectors(self, choice: Choice, seed: int) -> tuple[WordVectors, dict[str, Any]]:
        """The word vectors, and their identity."""
        key = repr(choice)
        if key in self._vectors:
            return self._vectors[key]
        source = choice.make("vectors", seed=seed)
        if isinstance(source, WordVectors):  # random vectors: cheap, and different for each seed
            return source, {"name": choice.name, **source.identity}
        vectors = source.open()
        identity = {"name": choice.name, **vectors.identity}
        if declared := choice.settings.get("stands_for"):
            identity["stands_for"] = declared
        self._vectors[key] = vectors, identity
        return vectors, identity


def _without_compression(choice: Choice) -> tuple[Choice, list[Any]]:
    """And the values of `COMPRESSION`. A class that has such a setting sees to it by itself."""
    is_encoder = not choice.is_custom and is_dataclass(choice.cls)
    own, settings = setting_names(choice.cls) if is_encoder else [], dict(choice.settings)
    values = [usual if k in own else settings.pop(k, usual) for k, usual in COMPRESSION.items()]
    return replace(choice, settings=settings), values


def _key_of(origin: Origin) -> str:
    return canonical_json([origin.data, origin.location])


def _custom(choice: Choice, offered: Config) -> Encoder:
    if choice.target is None:
        raise InputError("encoder=custom needs encoder._target_=package.module.Class.")
    own = {"factory": choice.cls, "target": choice.target}
    return build(Custom, {**choice.settings, **offered, **own}, "encoder")
