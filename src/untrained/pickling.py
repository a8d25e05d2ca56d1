"""Pickles that do not depend on this package's layout.

One holds a call of `unpickled`, with a format version, a class's name and plain content: no other
module's path, and no private attribute. So this module and that function keep their names.
"""

import pkgutil
from copy import deepcopy
from importlib import import_module
from typing import Any

from untrained.errors import InputError, check_format

FORMAT = 1  # every earlier format must go on loading, with the same numbers

# Classes that users' objects hold, but that have no public name.
_HOMES = {
    "ForeignEncoder": "untrained.encoders.adapters.foreign",
    "TableVectors": "untrained.vectors.hub",
}


class PickledByName:
    """Other classes than ours, such as a user's subclass, are pickled with their attributes."""

    def _pickled(self) -> dict[str, Any] | None:
        """All that makes it again, as plain data. None pickles its attributes instead."""
        raise NotImplementedError

    def _unpickle(self, content: dict[str, Any]) -> None:
        """In place of `__init__`."""
        raise NotImplementedError

    def __reduce_ex__(self, protocol: Any) -> Any:
        name = type(self).__name__
        content = self._pickled() if _class_called(name) is type(self) else None
        if content is None:
            return super().__reduce_ex__(protocol)
        return unpickled, (FORMAT, name, content)

    # A copy takes the attributes as they are: nothing is read or drawn again.

    def __copy__(self) -> Any:
        return _filled(object.__new__(type(self)), _attributes_of(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        memo[id(self)] = blank = object.__new__(type(self))
        return _filled(blank, deepcopy(_attributes_of(self), memo))


def unpickled(version: int, name: str, content: dict[str, Any]) -> Any:
    check_format("This pickle", version, FORMAT)
    if not (kind := _class_called(name)):
        raise InputError(f"This pickle holds a {name}, which needs a newer version of untrained.")
    made = object.__new__(kind)
    made._unpickle(content)
    return made


def _class_called(name: str) -> Any:
    if name in _HOMES or name in import_module("untrained").__all__:
        return pkgutil.resolve_name(f"{_HOMES.get(name, 'untrained')}:{name}")
    return None


def _attributes_of(given: Any) -> Any:
    return given.__getstate__() if hasattr(given, "__getstate__") else vars(given)


def _filled(blank: Any, attributes: Any) -> Any:
    getattr(blank, "__setstate__", vars(blank).update)(attributes)
    return blank
