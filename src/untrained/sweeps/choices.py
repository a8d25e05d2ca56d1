"""The options of the config's groups, as values that need no Hydra."""

import dataclasses
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from untrained.configs import config_folder
from untrained.errors import InputError, describe, unknown
from untrained.settings import build, setting_names

Config = dict[str, Any]  # plain values, as Hydra composes them and as job files hold them
# A migration: the classes that the job files of earlier releases name, and where they now are.
_MOVED = {
    "untrained.cells.parts.DemoVectors": "untrained.sweeps.loader.DemoVectors",
    "untrained.sweeps.parts.DemoVectors": "untrained.sweeps.loader.DemoVectors",
    "untrained.evaluation.evaluators.Builtin": "untrained.evaluation.builtin.Builtin",
    "untrained.evaluation.evaluators.PaddingShares": "untrained.paper.padding.PaddingShares",
    "untrained.evaluation.evaluators.OriginalSentEval": (
        "untrained.evaluation.senteval.original.OriginalSentEval"
    ),
    "untrained.encoders.precomputed.Precomputed": "untrained.evaluation.table_vectors.TableVectors",
}


def option_names(group: str) -> list[str]:
    return sorted(path.stem for path in (config_folder() / group).glob("*.yaml"))


def defaults_of(kind: Any) -> Config:
    """The default of each of a dataclass's settings that has one."""
    missing = dataclasses.MISSING
    return {
        own.name: own.default if own.default_factory is missing else own.default_factory()
        for own in dataclasses.fields(kind)
        if own.init and (own.default is not missing or own.default_factory is not missing)
    }


@dataclass(frozen=True)
class Choice:
    """An option of a group, such as `vectors=hub`, with the settings that are given."""

    name: str
    target: str | None  # the dotted name of its class
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def named(cls, group: str, option: str, /, **settings: Any) -> "Choice":
        """The option in conf/GROUP/OPTION.yaml."""
        if option not in option_names(group):
            raise unknown(group, option, option_names(group))
        values = yaml.safe_load((config_folder() / group / f"{option}.yaml").read_bytes())
        return cls.from_config({**values, **settings, "_name_": option})

    @classmethod
    def of(cls, kind: Any, /, **settings: Any) -> "Choice":
        """A class with a `name`, whether or not conf/ has a file for it."""
        return cls(kind.name, f"{kind.__module__}.{kind.__name__}", settings)

    @classmethod
    def from_config(cls, values: Mapping[str, Any]) -> "Choice":
        settings = dict(values)
        return cls(settings.pop("_name_", ""), settings.pop("_target_", None), settings)

    def as_config(self) -> Config:
        return {"_name_": self.name, "_target_": self.target, **self.settings}

    def changed(self, **settings: Any) -> "Choice":
        return replace(self, settings={**self.settings, **settings})

    @property
    def is_custom(self) -> bool:
        """Whether its class is a user's own, which takes `args` in place of settings."""
        return "args" in self.settings

    @property
    def cls(self) -> Any:
        return _imported(_MOVED.get(str(self.target), str(self.target)))

    def make(self, owner: str, /, **offered: Any) -> Any:
        """Builds its class from its settings, and from those of `offered` that the class has."""
        names = setting_names(self.cls)
        taken = {name: v for name, v in offered.items() if name in names and v is not None}
        return build(self.cls, {**taken, **self.settings}, owner)


@cache
def _imported(target: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # last, so that a user's files hide no library
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:  # a user's module may fail in any way
        raise InputError(f"Cannot import _target_={target}: {describe(error)}") from None
