"""Lists of texts in one field of a CSV file or a sheet, as JSON, pandas or NumPy writes them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from untrained.errors import InputError

_LIST = re.compile(r"""\[\s*(["'].*)?\]""", re.DOTALL)
_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
# NumPy puts no comma between two items.
_ITEM = re.compile(rf"""\s*(['"])((?:(?!\1)[^\\]|{_ESCAPE})*)\1(?:\s*,\s*|\s+|$)""")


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
