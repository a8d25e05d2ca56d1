"""Checks settings against their type annotations, for the Python API and the config alike."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from untrained.credentials import redacted, remember
from untrained.errors import InputError, unknown

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, lt=1)]

T = TypeVar("T")


@cache
def _adapters(kind: Any) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(kind, include_extras=True)
    config = ConfigDict(arbitrary_types_allowed=True)
    # Wrapped in a tuple because pydantic refuses a config for a bare dataclass.
    return {
        field.name: TypeAdapter(tuple[hints[field.name]], config=config)  # type: ignore
        for field in dataclasses.fields(kind)
        if field.init
    }


def setting_names(kind: Any) -> list[str]:
    return list(_adapters(kind))


def checked(kind: Any, name: str, value: Any) -> Any:
    """`value` as the type that the dataclass `kind` declares for `name`: 1 becomes 1.0, say."""
    try:
        (converted,) = _adapters(kind)[name].validate_python((value,))
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input should", "it should")
        remember({name: value})
        raise InputError(f"{name}={redacted(repr(value)):.80} is not valid: {reason}.") from None
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise InputError(f"{name}={value!r} is not valid: it should be a number.")
    return converted


@dataclasses.dataclass(eq=False)
class Settings:
    """A dataclass that checks and normalises its fields when it is made."""

    def __post_init__(self) -> None:
        for name in setting_names(type(self)):
            setattr(self, name, checked(type(self), name, getattr(self, name)))


@dataclasses.dataclass
class _Seeded:
    seed: Natural


def checked_seed(seed: Any) -> int:
    return checked(_Seeded, "seed", seed)


def build(kind: type[T], values: Mapping[str, Any], owner: str) -> T:
    """Makes the dataclass `kind` from config values, naming the choices for a mistyped key."""
    names = setting_names(kind)
    for name in values:
        if name not in names:
            raise unknown(f"{owner} setting", name, names)
    return kind(**values)
