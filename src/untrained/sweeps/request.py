"""What to score. Each front end only builds a `Request`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from untrained import defaults
from untrained.encoders.base import Encoder
from untrained.encoders.pooling import Pooling
from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.builtin import Builtin
from untrained.evaluation.loop import Machine
from untrained.initialisers import Init
from untrained.probes.protocol import Protocol
from untrained.results.cell import SHARED_SETTINGS
from untrained.settings import Count, build, checked
from untrained.sweeps.choices import Choice, Config, defaults_of, option_names
from untrained.tasks.task import Task
from untrained.vectors.cache import FileVectors
from untrained.vectors.keys import name_of

T = TypeVar("T", Budget, Machine)

SEEDS = (defaults.SEED, 100, 1000, 10000, 100000)  # the paper's five
FROM_THE_TOP = (*SHARED_SETTINGS, "seed", "device")  # an encoder's settings that are top-level keys
PARTS = ("join", "fuse")  # the keys that name further encoders
AUTOMATIC = Choice("auto", None)  # demo vectors for generated tasks, and GloVe for all others


@dataclass(frozen=True)
class Blueprint:
    """How a job builds an encoder for any seed. The encoder ignores what it does not have."""

    encoder: Choice
    vectors: Choice = AUTOMATIC
    dim: Count = defaults.DIM
    init: Init = "heuristic"
    pooling: Pooling | None = None  # the encoder's own
    project_to: Count | None = None  # a width: the features times a random matrix
    join: Sequence["Blueprint"] = ()  # whose features are put beside those
    fuse: Sequence["Blueprint"] = ()  # whose rankings are fused with that of all the above

    @classmethod
    def from_config(cls, config: Config) -> "Blueprint":
        values = {own.name: config[own.name] for own in fields(cls)}
        for group in ("encoder", "vectors"):
            values[group] = Choice.from_config(values[group])
        alone = cls(**{name: value for name, value in values.items() if name not in PARTS})
        parts: Config = {key: tuple(map(alone._part, _listed(values[key]))) for key in PARTS}
        return replace(alone, **parts)

    def _part(self, given: Any) -> "Blueprint":
        """From an encoder's name, or a dict with `encoder` and settings. The rest is inherited."""
        values = {"encoder": given} if isinstance(given, str) else given
        if not (isinstance(values, Mapping) and isinstance(values.get("encoder"), str | Mapping)):
            raise InputError(
                "join and fuse take an encoder's name, such as ngrams, or its name and settings, "
                "such as {encoder:boe,pooling:max}, or a list of those."
            )
        if isinstance(values["encoder"], Mapping):  # as `as_config` gave it
            return self.from_config(defaults_of(Blueprint) | dict(values))
        settings, own = dict(values), dict[str, Any](project_to=None)
        for key in settings.keys() & {*SHARED_SETTINGS, "project_to"}:
            own[key] = checked(Blueprint, key, settings.pop(key))
        if "vectors" in settings:
            own["vectors"] = vectors_choice(settings.pop("vectors"))
        encoder = Choice.named("encoder", settings.pop("encoder"), **settings)
        return replace(self, encoder=encoder, **own)

    @property
    def each(self) -> list["Blueprint"]:
        """Itself and all its further parts."""
        return [self, *(one for part in (*self.join, *self.fuse) for one in part.each)]

    def as_config(self) -> Config:
        groups = {"encoder": self.encoder.as_config(), "vectors": self.vectors.as_config()}
        parts = {key: [one.as_config() for one in getattr(self, key)] or None for key in PARTS}
        return {**vars(self), **groups, **parts}


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


@dataclass(frozen=True)
class Request:
    """Every encoder on every task, under every protocol and seed.

    A blueprint can go to a job, and its results to a store. An object is scored in this process.
    """

    encoders: Sequence[Blueprint | Encoder]
    tasks: Sequence[Task]
    protocols: Sequence[Protocol]
    seeds: Sequence[int]
    evaluator: Choice = Choice.of(Builtin)  # noqa: RUF009
    machine: Machine = Machine()  # noqa: RUF009
    budgets: Sequence[Budget] = (Budget(),)
    name: str | None = None  # of the blueprints' models in the store; an empty one removes theirs

    def check(self) -> None:
        """Refuses, before any work, a task that cannot be scored as it is asked for."""
        evaluator = self.evaluator.make("evaluator")
        for case in product(self.tasks, self.protocols, self.budgets):
            evaluator.check(*case)


def protocol_in(config: Config) -> Protocol:
    return build(Protocol, Choice.from_config(config["protocol"]).settings, "protocol")


def part_of(config: Config, kind: type[T]) -> T:
    return kind(**{own.name: config[own.name] for own in fields(kind)})


def vectors_choice(given: Any) -> Choice:
    """For a name, "hub:MODEL", a path, or what `load_vectors` returned."""
    if isinstance(given, FileVectors):
        if name := name_of(given):
            return Choice.named("vectors", name)
        return Choice.named("vectors", "file", path=str(given.path), member=given.member)
    if source := getattr(given, "source", None):  # a hub model's table
        return Choice.named("vectors", "hub", **vars(source))
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"vectors should be a name, a path or from load_vectors: {given!r:.60}")
    name, _, model = os.fspath(given).partition(":")
    if name in option_names("vectors") and not Path(given).is_file():
        return Choice.named("vectors", name, **({"model": model} if model else {}))
    return Choice.named("vectors", "file", path=str(Path(given).expanduser().absolute()))
