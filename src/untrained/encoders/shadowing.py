"""Lets a user's subclass have a setting with the name of a member of the interface, as `width`.

On the user's object, and in the user's code, the name means the setting. The library works with a
view of that object, which shares its attributes, and on which the name means the member.
"""

from dataclasses import field
from functools import cache
from inspect import get_annotations
from typing import Any


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("untrained.")


def let_settings_shadow(kind: Any, members: frozenset[str]) -> None:
    """Otherwise an inherited property would be the setting's default, and would hide its value."""
    for name in members & get_annotations(kind).keys() - vars(kind).keys():
        setattr(kind, name, field())

    def own_first(encoder: Any, name: str) -> Any:
        own = object.__getattribute__(encoder, "__dict__")
        is_own = name in members and name in own
        return own[name] if is_own else object.__getattribute__(encoder, name)

    if "__getattribute__" not in vars(kind):
        kind.__getattribute__ = own_first


def unshadowed(encoder: Any, members: frozenset[str]) -> Any:
    """The library's view of `encoder`, which is the encoder itself if it shadows nothing."""
    kind: type = type(encoder)
    shadowed = members.intersection(vars(encoder))
    if not shadowed or "_is_view" in vars(kind):
        return encoder
    return _recast(encoder, _view_class(kind, shadowed))


def _recast(encoder: Any, kind: type) -> Any:
    other: Any = object.__new__(kind)
    object.__setattr__(other, "__dict__", vars(encoder))
    return other


@cache
def _view_class(kind: type, shadowed: frozenset[str]) -> type:
    def look_up(view: Any, name: str) -> Any:
        owners = [base for base in kind.__mro__ if name in vars(base)]
        if name in shadowed:
            member = vars(next(filter(is_ours, owners)))[name]
            return member.__get__(view) if hasattr(member, "__get__") else member
        if owners and not is_ours(owners[0]) and not name.startswith("__"):
            return getattr(_recast(view, kind), name)
        return object.__getattribute__(view, name)

    def reduced(view: Any) -> Any:  # pickle cannot find this class by its name
        return unshadowed, (_recast(view, kind), shadowed)

    members = {"__getattribute__": look_up, "__reduce__": reduced, "__module__": kind.__module__}
    return type(kind.__name__, (kind,), {**members, "_is_view": True})
