"""The encoder under audit: one that a config describes, or an object."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder
from untrained.errors import InputError, warn
from untrained.sweeps.choices import Choice, option_names
from untrained.sweeps.hydra.embedded import configs, group_of
from untrained.sweeps.parts import Parts
from untrained.sweeps.plan import with_vectors
from untrained.sweeps.request import SEEDS, Blueprint

_MOST_SEEDS = 100


@dataclass(frozen=True, eq=False)
class Subject:
    source: Blueprint | Encoder  # what requests name
    encoder: Encoder  # to ask about: its title, its table, its architecture
    seeds: Sequence[int]

    @property
    def redrawn(self) -> bool:
        """Whether each seed gives it new weights, and not only a new classifier."""
        return self.source is not self.encoder and self.encoder.innermost.redrawn


def subject_of(given: Any, keys: Sequence[str], parts: Parts, synthetic: bool) -> Subject:
    """`given` is an object, a model's name or folder, or None where `keys` name the encoder."""
    names_encoder, model = any(key.startswith("encoder=") for key in keys), {}
    if given is None and not names_encoder:
        raise InputError("Name the encoder to audit: a model, or encoder=NAME and its keys.")
    if isinstance(given, str | os.PathLike):
        if names_encoder:
            raise InputError(
                f"Give either the model {given} or encoder=NAME, not both. Lists take commas."
            )
        if given in option_names("encoder") and not Path(given).is_dir():
            raise InputError(f"{given} is one of our encoders: write encoder={given}.")
        model["encoder"] = Choice.named("encoder", "hub", model=os.fspath(given))
    elif given is not None:
        if own := [key for key in keys if group_of(key) not in ("vectors", "device")]:
            raise InputError(f"{own[0]} does not apply to an encoder that is already built.")
        encoder = as_encoder(given).copy_to_fit()
        return Subject(encoder, encoder, SEEDS)

    points = configs(keys, _MOST_SEEDS + 1, **model)
    if any({**point, "seed": None} != {**points[0], "seed": None} for point in points):
        raise InputError("An audit is of one encoder: give each key but seed one value.")
    if len(points) > _MOST_SEEDS:
        raise InputError(f"An audit takes at most {_MOST_SEEDS} seeds.")
    seeds = [*{point["seed"]: 0 for point in points}] if "seed" in map(group_of, keys) else SEEDS
    if 1 < len(seeds) < len(SEEDS):
        warn(f"With only {len(seeds)} seeds, the 95% intervals may be too narrow. Use five.")
    blueprint = Blueprint.from_config(points[0])
    encoder, _ = parts.encoder(points[0] | with_vectors(blueprint, synthetic).as_config())
    return Subject(blueprint, encoder, seeds)
