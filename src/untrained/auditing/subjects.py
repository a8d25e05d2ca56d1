"""The encoders under audit: those that a config describes, and objects."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from untrained.auditing.runs import ENCODER, Model
from untrained.credentials import is_secret, redacted
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.sweeps.choices import Choice, option_names
from untrained.sweeps.hydra.embedded import configs, group_of
from untrained.sweeps.plan import Planner
from untrained.sweeps.request import Blueprint
from untrained.tasks.task import Task

_MOST_SUBJECTS = 12
Source = Blueprint | Encoder  # what a request names


@dataclass(frozen=True)
class Named:
    """A model, or None where the keys name an encoder, with the keys that are its own."""

    model: Any
    keys: Sequence[str] = ()
    title: str = ""


@dataclass(frozen=True, eq=False)
class Subject:
    title: str
    source: Source
    encoder: Encoder  # to ask about its table and its architecture

    @property
    def model(self) -> Model:
        """An object keeps its weights, whatever the seed."""
        is_built_anew = self.source is not self.encoder
        return Model(ENCODER, redrawn=is_built_anew and self.encoder.depends_on_seed)


def subjects_of(
    given: Any, keys: Sequence[str], planner: Planner, tasks: Sequence[Task]
) -> list[Subject]:
    """`given` is one encoder, a list, or a dict by name. `keys` apply to each."""
    if isinstance(given, Mapping):
        listed = [(str(title), one) for title, one in given.items()]
    else:
        listed = [("", one) for one in (given if isinstance(given, list | tuple) else [given])]
    if not 0 < len(listed) <= _MOST_SUBJECTS:
        raise InputError(f"An audit takes 1 to {_MOST_SUBJECTS} encoders, not {len(listed)}.")
    subjects: dict[str, Subject] = {}
    for title, one in listed:
        named = one if isinstance(one, Named) else Named(one)
        source = _source(named.model, [*keys, *named.keys])
        encoder = planner.encoder(source, tasks) if isinstance(source, Blueprint) else source
        own = [key for key in named.keys if not key.startswith("encoder=") and len(listed) > 1]
        own = [key for key in own if not is_secret(*key.split("=", 1))]
        described = redacted(f"{encoder.title} ({' '.join(own)})" if own else encoder.title)
        title = title or named.title or described
        if title in subjects:
            raise InputError(
                f"Two of the encoders are called {title}. "
                "Give each its own name=, or in Python a dict of names and encoders."
            )
        subjects[title] = Subject(title, source, encoder)
    return list(subjects.values())


def _source(given: Any, keys: Sequence[str]) -> Source:
    names_encoder = any(key.startswith("encoder=") for key in keys)
    if given is None and not names_encoder:
        raise InputError("Name the encoder to audit: a model, or encoder=NAME and its keys.")
    if isinstance(given, str | os.PathLike):
        if given in option_names("encoder") and not Path(given).is_dir():
            raise InputError(f"{given} is one of our encoders: write encoder={given}.")
        given = {"model": os.fspath(given)}
    if given is not None and not isinstance(given, Mapping):
        if own := [key for key in keys if group_of(key) != "vectors"]:
            raise InputError(f"{own[0]} does not apply to an encoder that is already built.")
        return as_encoder(given).copy_to_fit()
    if given is not None and names_encoder:
        raise InputError(f"Give either the model {given.get('model')} or encoder=NAME, not both.")
    settings: dict[str, Any] = {
        k: str(v) if isinstance(v, Path) else v for k, v in (given or {}).items()
    }
    pooling = settings.pop("pooling", None)
    defaults = {} if given is None else {"encoder": Choice.named("encoder", "hub", **settings)}
    config, *others = configs(keys, 2, **defaults)
    if others:
        raise InputError("Give each key but seed one value. For several encoders, name each.")
    blueprint = Blueprint.from_config(config)
    return replace(blueprint, pooling=pooling or blueprint.pooling)
