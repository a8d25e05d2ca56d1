"""A Hugging Face `Dataset` or `DatasetDict` as tables."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from untrained.errors import InputError, warn
from untrained.tasks.tables import limits
from untrained.tasks.tables.columns import MissingColumnError
from untrained.tasks.tables.fields import SPLIT_NAMES
from untrained.tasks.tables.options import SPLITS, Options
from untrained.tasks.tables.table import UserTable, from_columns
from untrained.tasks.tables.targets import parse_answer


def is_dataset(item: object) -> bool:
    """Without importing the library: whoever has such an object has done that."""
    return "datasets" in sys.modules and type(item).__module__.startswith("datasets.")


def read_dataset(data: Any, options: Options) -> dict[str, UserTable]:
    """A table for each split, or one under "path"."""
    if not isinstance(data, Mapping):
        return {"path": _read(data, "The Dataset", options)}
    tables: dict[str, UserTable] = {}
    for name, part in data.items():
        source, split = f"The split {name!r}", SPLIT_NAMES.get(str(name).lower())
        if split is None or split in tables:
            warn(f"{source} is left out: only one train, one dev and one test split are read.")
            continue
        try:
            table = _read(part, source, options)
        except MissingColumnError:
            if not any({*part.column_names} < {*other.column_names} for other in data.values()):
                raise
            warn(f"{source} is left out: it lacks a column that another split has.")
            continue
        target = table.columns.target
        if target is not None and all(field in (None, -1, []) for field in table.fields(target)):
            warn(f"{source} is left out: its labels are hidden.")
        else:
            tables[split] = table
    if not tables:
        raise InputError(
            "The DatasetDict has no labelled train, dev or test split. Give one split."
        )
    return {split: tables[split] for split in SPLITS if split in tables}


def _read(data: Any, source: str, options: Options) -> UserTable:
    if not hasattr(data, "num_rows"):
        raise InputError(f"{source} is a stream. Load it without streaming=True.")
    limits.ROWS.check(data.num_rows, source)
    names, arrow = data.column_names, data.with_format("arrow")

    def column(place: int, most: int | None) -> list[Any]:
        feature = data.features[names[place]]
        if most and not _is_small(feature):
            return []
        values = arrow.select_columns(names[place])[:most].column(0).to_pylist()
        if named := getattr(getattr(feature, "feature", None), "names", None):  # lists of classes
            return [None if own is None or -1 in own else [named[n] for n in own] for own in values]
        if not hasattr(feature, "names"):
            return values
        labels = feature.names if most else _labels(feature.names, source, options)
        return [None if value is None or value < 0 else labels[value] for value in values]

    return from_columns(source, "position", names, count(), column, options)


def _is_small(feature: Any) -> bool:
    """Text, lists of texts and numbers; not images or vectors."""
    if hasattr(feature, "feature"):
        return "string" in getattr(feature.feature, "dtype", "")
    return type(feature).__name__ in ("Value", "ClassLabel") and "binary" not in feature.dtype


def _labels(names: Sequence[str], source: str, options: Options) -> Sequence[str | int]:
    """What the numbers of a ClassLabel stand for."""
    target = options.named_kind and options.named_kind.target
    if target == "score":  # stars and the like
        return range(len(names))
    if target == "answer" and len(names) == 2:
        return _answers(names, source)
    return names


def _answers(names: Sequence[str], source: str) -> tuple[int, int]:
    """No and yes, in the order of the two names. One that is known settles the other."""
    for place, name in enumerate(names):
        with suppress(InputError):
            return (0, 1) if parse_answer(name) == place else (1, 0)
    raise InputError(
        f"{source}: which of the classes {names[0]!r} and {names[1]!r} means yes? Call them no "
        "and yes, with the Dataset's cast_column and a ClassLabel of those names."
    )
