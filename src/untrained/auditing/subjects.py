"""The encoder under audit: one that a config describes, or an object."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from untrained.encoders.adapters.custom import Custom
from untrained.encoders.adapters.foreign import ForeignEncoder, as_encoder
from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder
from untrained.encoders.trained.hub import HubEncoder
from untrained.errors import InputError, warn
from untrained.evaluation.api import copy_to_fit
from untrained.io.files import digest
from untrained.results.tuning import PAPER_SEEDS
from untrained.sweeps.hydra.app import config_folder
from untrained.sweeps.hydra.embedded import configs, group_of
from untrained.sweeps.parts import Config
from untrained.sweeps.plan import Planner
from untrained.tasks.task import Task

_MOST_SEEDS = 100
_SENTENCES_FOR_A_VERSION = 64


@dataclass(frozen=True, eq=False)
class Subject:
    title: str
    encoder: Encoder  # may be fitted, without changing the caller's
    points: Sequence[Config] = ()  # one for each seed; none for an object
    vectors: dict[str, Any] | None = None  # the config group of the word vectors that it reads
    settings: dict[str, Any] | None = None

    @property
    def is_redrawn(self) -> bool:
        """Whether each seed is known to give it new weights, and not only a new classifier."""
        inner = self.encoder.encoder if isinstance(self.encoder, Projected) else self.encoder
        trained = getattr(inner, "weights", None) == "trained"
        return bool(self.points) and hasattr(inner, "seed") and not trained

    def points_on(self, task: Task) -> Sequence[Config]:
        """For an encoder that is fitted to the task.

        A user's encoder may have been retrained since its results were stored. Unless it has a
        version that says so, its vectors stand for one.
        """
        is_custom = self.points and self.points[0]["encoder"]["_name_"] == Custom.name
        if not is_custom or {"version", "own_version"} & set(self.settings or ()):
            return self.points
        sample = list(islice(task.sentences(), _SENTENCES_FOR_A_VERSION))
        with torch.no_grad():
            vectors = self.encoder.embed(sample)
        version = f"vectors-{digest(vectors.cpu().numpy().tobytes().hex())}"
        return [{**p, "encoder": {**p["encoder"], "version": version}} for p in self.points]


def subject_of(
    given: Any, shared: Sequence[str], own: Sequence[str], task: Any, planner: Planner
) -> Subject:
    """`given` is an object, a model's name or folder, or None where `own` names the encoder."""
    names_encoder = any(key.startswith("encoder=") for key in own)
    if given is None and not names_encoder:
        raise InputError("Name the encoder to audit: a model, or encoder=NAME and its keys.")
    if isinstance(given, str | os.PathLike):
        if names_encoder:
            raise InputError(
                f"Give either the model {given} or encoder=NAME, not both. Lists take commas."
            )
        ours = [path.stem for path in (config_folder() / "encoder").iterdir()]
        if given in ours and not Path(given).is_dir():
            raise InputError(f"{given} is one of our encoders: write encoder={given}.")
        own = ["encoder=hub", f"encoder.model={given}", *own]
    elif given is not None:
        if own:
            raise InputError(f"{own[0]} does not apply to an encoder that is already built.")
        encoder = copy_to_fit(as_encoder(given))
        return Subject(_title(encoder), encoder)

    points = _one_for_each_seed([*shared, *own])
    (work,) = planner.cells_of({**points[0], "tasks": [task]})
    encoder, setup = planner.parts.encoder(work.config)[0], work.cell.setup
    vectors = points[0]["vectors"] if setup.vectors else None
    return Subject(_title(encoder), _as_written(encoder), points, vectors, setup.settings)


def _one_for_each_seed(keys: Sequence[str]) -> list[Config]:
    if not any(group_of(key) == "seed" for key in keys):
        keys = [*keys, f"seed={','.join(map(str, PAPER_SEEDS))}"]
    points = configs(keys, _MOST_SEEDS + 1)
    if any({**point, "seed": None} != {**points[0], "seed": None} for point in points):
        raise InputError("An audit is of one encoder: give each key but seed one value.")
    if len(points) > _MOST_SEEDS:
        raise InputError(f"An audit takes at most {_MOST_SEEDS} seeds.")
    points = list({point["seed"]: point for point in points}.values())
    if 1 < len(points) < len(PAPER_SEEDS):
        warn(f"With only {len(points)} seeds, the 95% intervals may be too narrow. Use five.")
    return points


def _as_written(encoder: Encoder) -> Encoder:
    """A sweep seeds a user's encoder before each call, which would hide that it draws numbers."""
    if isinstance(encoder, Projected):
        return Projected(_as_written(encoder.encoder), dim=encoder.dim, seed=encoder.seed)
    return encoder._build() if isinstance(encoder, Custom) else encoder


def _title(encoder: Encoder) -> str:
    if isinstance(encoder, Projected):
        return f"{_title(encoder.encoder)} projected to {encoder.dim}"
    if isinstance(encoder, HubEncoder):
        return encoder._snapshot.model + " with random weights" * (encoder.weights == "random")
    if isinstance(encoder, Custom):
        return encoder.target
    return type(encoder.model if isinstance(encoder, ForeignEncoder) else encoder).__name__
