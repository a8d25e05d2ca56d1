"""The encoders under audit: those that a config describes, and objects."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from untrained.auditing.runs import ENCODER, Model
from untrained.credentials import is_secret, redacted
from untrained.encoders import optional
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.sweeps.choices import Choice, option_names
from untrained.sweeps.hydra.embedded import configs, group_of
from untrained.sweeps.plan import Planner
from untrained.sweeps.request import Blueprint, Request

_MOST_SUBJECTS, _MOST_TRAININGS = 12, 100
Source = Blueprint | Encoder  # what a request names


@dataclass(frozen=True)
class Named:
    """A model, or None where the keys name an encoder, with the keys that are its own."""

    model: Any
    keys: Sequence[str] = ()
    title: str = ""


class Training(NamedTuple):
    """The weights that one training run gave."""

    name: str  # empty for a model's only one
    source: Source
    encoder: Encoder  # to ask about its table and its architecture


@dataclass(frozen=True, eq=False)
class Subject:
    """One model. Its first training run stands for it wherever one is enough."""

    title: str
    trainings: Sequence[Training]
    name: str | None = None  # the title, if the user gave it; the store keeps it

    @property
    def source(self) -> Source:
        return self.trainings[0].source

    @property
    def encoder(self) -> Encoder:
        return self.trainings[0].encoder

    @property
    def model(self) -> Model:
        """An object keeps its weights, whatever the seed."""
        uses_seed = self.source is not self.encoder and self.encoder.depends_on_seed
        return Model(ENCODER, varies_by_run=uses_seed or len(self.trainings) > 1)

    def draws(self, seeds: Sequence[int], uses_seed: bool) -> list[tuple[Training, Sequence[int]]]:
        """Several training runs take a seed each, so that their spread includes the seeds'."""
        if len(self.trainings) > 1:
            return [(one, [seeds[n % len(seeds)]]) for n, one in enumerate(self.trainings)]
        return [(self.trainings[0], seeds if uses_seed or self.model.varies_by_run else seeds[:1])]

    def check_unchanged(self) -> None:
        """Each stage reads a trained model's files anew, and a trainer may be writing to them."""
        for training in self.trainings:
            if optional.files_have_changed(training.encoder):
                raise InputError(
                    f"The files of {training.name or self.title} changed during its audit, which "
                    "would mix two models. Run it again, on a copy that nothing writes to."
                )


def subjects_of(
    given: Any, keys: Sequence[str], planner: Planner, request: Request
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
        trainings = _trainings(named.model, [*keys, *named.keys], planner, request)
        name = _title_of(named.model, trainings)
        own = [key for key in named.keys if not key.startswith("encoder=") and len(listed) > 1]
        own = [key for key in own if not is_secret(*key.split("=", 1))]
        described = redacted(f"{name} ({' '.join(own)})" if own else name)
        given_name = title or named.title or None
        title = given_name or described
        if title in subjects:
            raise InputError(
                f"Two of the encoders are called {title}. "
                "Give each its own name=, or in Python a dict of names and encoders. For the "
                "training runs of one model, put their pattern in quotes: 'runs/seed*/final'."
            )
        subjects[title] = Subject(title, trainings, given_name)
        subjects[title].check_unchanged()  # which settles the files that it stands for
    return list(subjects.values())


def base_of(
    subjects: Sequence[Subject], given: Any, keys: Sequence[str], planner: Planner, request: Request
) -> Subject:
    """It gets the keys that apply to all models, unless those describe another kind of encoder."""
    are_anothers = any(key.startswith("encoder=") for key in keys)
    (base,) = subjects_of([given], [] if are_anothers else keys, planner, request)
    files = _files_of(base.encoder) if len(base.trainings) == 1 else None
    for run in (one for subject in subjects for one in subject.trainings if files and one.name):
        if _files_of(run.encoder) == files:
            raise InputError(
                f"The training run {run.name} has the weights of the base model, so it would pull "
                "the gain towards 0. Leave it out of the runs."
            )
    if isinstance(given, str | os.PathLike) and base.title in {one.title for one in subjects}:
        return replace(base, title=os.fspath(given))  # a trainer gives its folders the same names
    return base


def _title_of(given: Any, trainings: Sequence[Training]) -> str:
    return str(given) if _is_pattern(given) else trainings[0].encoder.title


def _trainings(
    given: Any, keys: Sequence[str], planner: Planner, request: Request
) -> list[Training]:
    """`given` is one model, a list of its training runs, or a pattern of their folders."""
    trainings: dict[Any, Training] = {}
    for number, model in enumerate(runs := [*_runs_in(given)], 1):
        sources = _sources(model, keys, request.seeds)
        if len(sources) > 1 and len(runs) > 1:
            raise InputError("Give either several training runs or a key with ${seed}, not both.")
        for seed, source in zip(request.seeds, sources, strict=False):
            name = str(model) if isinstance(model, str | os.PathLike) else f"run {number}"
            name = f"seed {seed}" if len(sources) > 1 else name if len(runs) > 1 else ""
            built = (
                source if isinstance(source, Encoder) else planner.encoder(source, request.tasks)
            )
            training = Training(name, source, built)
            if twin := trainings.get(weights := _weights_of(model, training)):
                raise InputError(
                    f"{twin.name} and {name} have the same weights, so they would hide how much "
                    "training runs vary. Give each run once."
                )
            trainings[weights] = training
    return [*trainings.values()]


def _weights_of(given: Any, training: Training) -> Any:
    """Equal for two names of one model, such as a folder and a link to it."""
    if not training.name or not isinstance(training.source, Blueprint):
        return id(given)
    return _files_of(training.encoder) or repr(training.source)


def _files_of(encoder: Encoder) -> str | None:
    """A model's content and settings, without its name. None if it has no files."""
    identity = encoder.identity
    return repr(identity | {"model": None}) if identity and "revision" in identity else None


def _is_pattern(given: Any) -> bool:
    return isinstance(given, str) and glob.has_magic(given) and not Path(given).is_dir()


def _runs_in(given: Any) -> Iterator[Any]:
    listed = given if isinstance(given, list | tuple) else [given]
    if not 0 < len(listed) <= _MOST_TRAININGS:
        raise InputError(f"A model has 1 to {_MOST_TRAININGS} training runs, not {len(listed)}.")
    for one in listed:
        if not _is_pattern(one):
            yield one
            continue
        found = glob.glob(str(Path(one).expanduser()))  # noqa: PTH207  it may be absolute
        folders = sorted(name for name in found if Path(name).is_dir())
        if not 0 < len(folders) <= _MOST_TRAININGS:
            raise InputError(
                f"{one} matches {len(folders)} folders, but should match a model's 1 to "
                f"{_MOST_TRAININGS} training runs."
            )
        yield from folders


def _sources(given: Any, keys: Sequence[str], seeds: Sequence[int]) -> list[Source]:
    """One; or one for each seed, where a key has `${seed}` in its value."""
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
        return [as_encoder(given).copy_to_fit()]
    if given is not None and names_encoder:
        raise InputError(f"Give either the model {given.get('model')} or encoder=NAME, not both.")
    settings: dict[str, Any] = {
        k: str(v) if isinstance(v, Path) else v for k, v in (given or {}).items()
    }
    pooling = settings.pop("pooling", None)
    defaults = {} if given is None else {"encoder": Choice.named("encoder", "hub", **settings)}
    points = configs([*keys, f"seed={','.join(map(str, seeds))}"], len(seeds) + 1, **defaults)
    if len(points) > len(seeds):
        raise InputError("Give each key but seed one value. For several encoders, name each.")
    blueprints = [*map(Blueprint.from_config, points)]
    if all(one == blueprints[0] for one in blueprints):
        del blueprints[1:]
    return [replace(one, pooling=pooling or one.pooling) for one in blueprints]
