"""From the command line and experiments to the resolved config of each point of a sweep."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString
from hydra.types import RunMode
from omegaconf import OmegaConf

from untrained import defaults
from untrained.credentials import without_secrets
from untrained.devices import check_device_name
from untrained.encoders.adapters.custom import takes_dim
from untrained.errors import InputError, unknown
from untrained.settings import checked, setting_names
from untrained.sweeps.choices import Choice, Config, defaults_of, option_names
from untrained.sweeps.hydra.schema import DECLARED, GROUPS, KEYS, SWEEP_KEYS, unknown_option
from untrained.sweeps.loader import COMPRESSION
from untrained.sweeps.request import FROM_THE_TOP, PARTS

Axes = dict[str, list[Any]]  # a key, and the values that it is swept over

_MOST_POINTS = 1_000_000
_COMPUTED_ELSEWHERE = {"dimensions", "features"}  # settings of an endpoint, and of stored vectors
WINNERS = "winners"  # in a grid: take each encoder's settings from another experiment's results


def add_defaults(config: Config) -> Config:
    """Gives each group the settings of its class that the YAML files leave out."""
    for group in (*GROUPS, "launcher"):
        config[group] = _with_defaults(group, config[group])
    return config


def _with_defaults(group: str, option: Config) -> Config:
    choice = Choice.from_config(option)
    if group == "encoder" and choice.is_custom:
        return {**option, **COMPRESSION, **option}
    if choice.target:
        from_top = FROM_THE_TOP if group == "encoder" else ("seed",)
        with suppress(InputError, TypeError):  # a wrong `_target_` is named where it is used
            own = {k: v for k, v in defaults_of(choice.cls).items() if k not in from_top}
            if group == "encoder" and getattr(choice.cls, "sparse", False) is not True:
                own = {**own, **COMPRESSION, **own}
            return {"_target_": choice.target, **own, **option}
    return option


class Grids:
    """Hydra composes each combination of groups once; plain values are then set on copies."""

    def __init__(
        self,
        loader: ConfigLoader,
        config_name: str,
        arguments: Sequence[str],
        defaults: Mapping[str, Choice] | None = None,
    ) -> None:
        """`defaults` take the place of the config's, for groups that no argument chooses from."""
        self._defaults = defaults or {}
        self._loader, self._config_name = loader, config_name
        self._composed: dict[tuple[str, ...], Config] = {}
        self._taken: dict[str, bool] = defaultdict(bool)  # whether any point has a group's setting
        overrides = OverridesParser.create(loader).parse_overrides(list(arguments))
        self.given: Axes = {
            override.key_or_group: _values(override)
            for override in overrides
            if not override.is_hydra_override()
        }
        self.experiments = [name for name in self.given.pop("experiment", []) if name]
        for key in [key for key in self.given if key.partition(".")[0] in SWEEP_KEYS]:
            if len(self.given.pop(key)) > 1:
                raise InputError(f"{key} cannot be swept: it applies to the sweep as a whole.")

    def points(self) -> Iterator[Config]:
        encoders, targets = {}, {}
        for experiment in self.experiments or [None]:
            for grid in self._grids(experiment):
                axes = {**grid, **self.given} | {k: grid[k] for k in ("encoder",) if k in grid}
                _check_axes(axes)
                for values in itertools.product(*axes.values()):
                    point = self._point(experiment, dict(zip(axes, values, strict=True)))
                    encoders[point["encoder"]["_name_"]] = point["encoder"]
                    targets[point["encoder"]["_target_"]] = point["encoder"]
                    yield point
        alone = not any(part for key in PARTS for part in self.given.get(key, ()))
        if alone and any(dim != defaults.DIM for dim in self.given.get("dim", ())):
            _check_takes_dim(targets.values())
        if alone and any(self.given.get("pooling", ())):
            _check_takes_pooling(encoders)
        for key, taken in self._taken.items():
            # An experiment may hold a setting for an option that this sweep does not use.
            if not taken and (key in self.given or not any(self._owners(key))):
                raise self._no_such_setting(key)

    def axes_of(self, experiment: str | None) -> list[Axes]:
        described = self._compose(experiment, {})["experiment"]
        if extra := described.keys() - {"shared", "grids"}:
            raise unknown(f"key in the experiment {experiment}", min(extra), ["shared", "grids"])
        shared, listed = described.get("shared") or {}, described.get("grids") or [{}]
        if not isinstance(listed, list) or not all(isinstance(g, dict) for g in [shared, *listed]):
            raise InputError(
                f"In the experiment {experiment}, `shared` must hold `key: values` lines, "
                "and `grids` a list of such blocks, each after a `-`."
            )
        return [
            {
                key: value if isinstance(value, list) and key != "tasks" else [value]
                for key, value in {**shared, **grid}.items()
            }
            for grid in listed
        ]

    def _grids(self, experiment: str | None) -> list[Axes]:
        """`encoder=` on the command line picks an experiment's grids for those encoders.

        An encoder that the experiment does not name takes the place of the others in every grid.
        """
        grids = self.axes_of(experiment)
        if "encoder" not in self.given:
            return grids
        named = {name for grid in grids for name in grid.get("encoder", [])}
        picked = []
        for grid in grids:
            own = grid.get("encoder")
            wanted = [e for e in self.given["encoder"] if not own or e in own or e not in named]
            if wanted:
                picked.append({**grid, "encoder": wanted})
        return picked

    def _point(self, experiment: str | None, values: dict[str, Any]) -> Config:
        base = self._compose(experiment, {g: values.pop(g) for g in GROUPS if g in values})
        config = {
            key: dict(value) if key in GROUPS else value
            for key, value in base.items()
            if key not in SWEEP_KEYS
        }
        for key, value in values.items():
            group, _, setting = key.partition(".")
            if not setting:
                config[key] = value
                continue
            self._taken[key] |= _has(config[group], key)
            if _has(config[group], key):
                config[group] = _with(config[group], setting, value)
        if "${" in str(config):
            config = OmegaConf.to_container(OmegaConf.create(config), resolve=True)  # type: ignore[assignment]
        for name in config.keys() & DECLARED.keys():  # even for an encoder that ignores the key
            config[name] = checked(DECLARED[name], name, config[name])
        for name in ("device", "probe_device"):
            check_device_name(str(config[name]))
        return config

    def _compose(self, experiment: str | None, choices: dict[str, Any]) -> Config:
        chosen = {**choices, "experiment": experiment} if experiment else choices
        overrides = tuple(f"{group}={name}" for group, name in chosen.items())
        if overrides not in self._composed:
            for group, name in chosen.items():
                if name not in (options := self._loader.get_group_options(group)):
                    raise unknown_option(group, name, options)
            composed = self._loader.load_configuration(
                self._config_name, list(overrides), RunMode.RUN
            )
            config: Any = OmegaConf.to_container(composed)
            names = config.pop("hydra")["runtime"]["choices"]
            for group in GROUPS:
                config[group]["_name_"] = names[group]
            config |= {g: c.as_config() for g, c in self._defaults.items() if g not in choices}
            self._composed[overrides] = add_defaults(config)
        return self._composed[overrides]

    def _owners(self, key: str) -> Iterator[str]:
        """The options of a group that have this setting."""
        group = key.partition(".")[0]
        ours = option_names(group)  # quicker to read without Hydra
        for option in self._loader.get_group_options(group):
            if option in ours:
                settings = _with_defaults(group, Choice.named(group, option).as_config())
            else:
                settings = self._compose(None, {group: option})[group]
            if _has(settings, key):
                yield option

    def _no_such_setting(self, key: str) -> InputError:
        group, _, setting = key.partition(".")
        if group == "encoder" and setting in FROM_THE_TOP:
            return InputError(f"Write {setting}=..., not {key}=...")
        in_use = [config[group] for config in self._composed.values()]
        if any(Choice.from_config(own).is_custom for own in in_use):
            return InputError(f"For your own encoder, write encoder.args.{setting}=...")
        if owners := " or ".join(self._owners(key)):
            return InputError(
                f"{key} is a setting of {group}={owners}, which is not in this sweep. "
                f"Choose it with {group}={owners.split()[0]}."
            )
        known = dict.fromkeys(name for own in in_use for name in own if not name.startswith("_"))
        return unknown("key", key, [f"{group}.{name}" for name in known])


def _has(option: dict[str, Any], key: str) -> bool:
    """Only a user's own encoder takes a `_target_`."""
    if key == "encoder._target_" or key.startswith("encoder.args."):
        return Choice.from_config(option).is_custom
    return key.partition(".")[2] in option


def _with(values: Any, path: str, value: Any) -> dict[str, Any]:
    """A copy with `value` at the dotted `path`; the original is shared between points."""
    values = values if isinstance(values, dict) else {}
    name, _, rest = path.partition(".")
    return {**values, name: _with(values.get(name), rest, value) if rest else value}


def _check_takes_pooling(encoders: Mapping[str, Config]) -> None:
    if encoders and all(own.keys() & _COMPUTED_ELSEWHERE for own in encoders.values()):
        raise InputError(
            f"pooling does not apply to encoder={','.join(encoders)}, whose vectors come pooled."
        )


def _has_own_width(encoder: Config) -> bool:
    choice = Choice.from_config(encoder)
    if choice.is_custom:  # one that names no class gets another message
        return bool(choice.target) and not takes_dim(choice.cls, encoder["args"])
    is_trained = bool(encoder.keys() & {"weights", *_COMPUTED_ELSEWHERE})
    return is_trained and "dim" not in setting_names(choice.cls)


def _check_takes_dim(encoders: Collection[Config]) -> None:
    """A trained model has a width of its own, so in a sweep of those alone `dim` would be lost."""
    if all(map(_has_own_width, encoders)):
        own = next(iter(encoders))
        name = own["_name_"]
        shorter = " or encoder.dimensions=N" if "dimensions" in own else ""
        raise InputError(
            f"dim does not apply to encoder={name}, whose width is the model's own. "
            f"encoder.truncate=N{shorter} keeps its first N features, and "
            "project_to=N gives a random projection."
        )


def _check_axes(axes: Axes) -> None:
    for key, values in axes.items():
        group, _, setting = key.partition(".")
        if key != WINNERS and group not in (GROUPS if setting else set(KEYS) - set(SWEEP_KEYS)):
            raise unknown("key", key, [name for name in KEYS if name not in SWEEP_KEYS])
        if not values:
            raise InputError(f"The sweep is empty: {key} has no values.")
        if setting and len(values) > 1:
            _check_no_secret_is_swept(key, values)
    if (count := math.prod(map(len, axes.values()))) > _MOST_POINTS:
        raise InputError(f"A grid has {count:,} points; the limit is {_MOST_POINTS:,}.")


def _check_no_secret_is_swept(key: str, values: list[Any]) -> None:
    public = without_secrets([{key: value} for value in values])
    if len(set(map(repr, public))) < len(set(map(repr, values))):
        raise InputError(
            f"The values of {key} differ only in a secret, which is no part of a result's "
            "identity. Give it one value or, if it is no secret, another name."
        )


def _values(override: Override) -> list[Any]:
    if override.is_delete() or override.is_interval_sweep():
        raise InputError(f"{override.input_line} is not supported: list the values to run.")
    if not override.is_sweep_override():
        return [override.value()]
    values = list(itertools.islice(override.sweep_iterator(), _MOST_POINTS + 1))
    if not values:
        raise InputError(f"The sweep is empty: {override.input_line} has no values.")
    return [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
