"""Lists of texts or labels in one field, as JSON, pandas or NumPy writes them."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from untrained.errors import InputError
from untrained.tasks.tables.fields import as_plain_text

_LIST = re.compile(r"""\[\s*(["'].*)?\]""", re.DOTALL)
_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
# NumPy puts no comma between two items.
_ITEM = re.compile(rf"""\s*(['"])((?:(?!\1)[^\\]|{_ESCAPE})*)\1(?:\s*,\s*|\s+|$)""")
_COLLECTION = re.compile(r"\[.*\]|\{.*\}|\(['\"].*\)|\(\)")
_LABEL = re.compile(r"""'([^']*)'|"([^"]*)"|(-?\d[\d.]*)(?![^\s,])|([^\s,][^,]*)""")
_NUMPY_SCALAR = re.compile(r"""\bnp\.\w+\(('[^']*'|"[^"]*"|[^()]*)\)""")


def labels_listed(field: Any) -> list[str] | None:
    """The items of a list, set or tuple, however it is written. None for any other field."""
    if isinstance(field, list | tuple | set | frozenset):
        return [*map(as_plain_text, field)]
    if not isinstance(field, str) or not _COLLECTION.fullmatch(text := " ".join(field.split())):
        return None
    text = _NUMPY_SCALAR.sub(r"\1", text)
    if _LIST.fullmatch(text):
        with suppress(InputError):
            return [*map(as_plain_text, as_list(text))]  # this undoes escapes
    return ["".join(item) for item in _LABEL.findall(text[1:-1])]


def are_lists(column: Iterable[Any]) -> bool:
    """Whether each field is a list of labels, and some have several."""
    longest = 0
    for field in column:
        with suppress(InputError):  # the column's reader will say where
            if (labels := labels_listed(field)) is None:
                return False
            longest = max(longest, len(labels))
    return longest > 1


def as_list(field: Any) -> Sequence[Any]:
    """The items of a list, or else the field alone."""
    if isinstance(field, list | tuple):
        return field
    if not isinstance(field, str) or not (written := _LIST.fullmatch(field.strip())):
        return [field]
    try:
        return list(json.loads(written[0], strict=False))
    except (ValueError, RecursionError):
        return _python_items(written[1] or "")


def _python_items(text: str) -> list[str]:
    items, start = [], 0
    while start < len(text):
        if not (item := _ITEM.match(text, start)):
            raise InputError(
                'this list of texts is cut short, or not written like ["one", "two"]. Save the '
                "table as JSON Lines or Parquet, which keep lists."
            )
        items.append(item[2].encode("latin-1", "backslashreplace").decode("unicode_escape"))
        start = item.end()
    return items
