"""A Hugging Face `Dataset` or `DatasetDict` as tables."""

import sys
from collections.abc import Mapping
from itertools import count
from typing import Any

from untrained.errors import InputError, warn
from untrained.tasks.tables import limits
from untrained.tasks.tables.fields import SPLIT_NAMES
from untrained.tasks.tables.options import SPLITS, Options
from untrained.tasks.tables.table import Table, from_columns


def is_dataset(item: object) -> bool:
    """Without importing the library: whoever has such an object has done that."""
    return "datasets" in sys.modules and type(item).__module__.startswith("datasets.")


def read_dataset(data: Any, options: Options) -> dict[str, Table]:
    """A table for each split, or one under "path"."""
    if not isinstance(data, Mapping):
        return {"path": _read(data, "The Dataset", options)}
    tables: dict[str, Table] = {}
    for name, part in data.items():
        source, split = f"The split {name!r}", SPLIT_NAMES.get(str(name).lower())
        if split is None or split in tables:
            warn(f"{source} is left out: only one train, one dev and one test split are read.")
            continue
        table = _read(part, source, options)
        if table.columns.target is not None and set(table.fields(table.columns.target)) == {None}:
            warn(f"{source} is left out: its labels are hidden.")
        else:
            tables[split] = table
    if not tables:
        raise InputError(
            "The DatasetDict has no labelled train, dev or test split. Give one split."
        )
    return {split: tables[split] for split in SPLITS if split in tables}


def _read(data: Any, source: str, options: Options) -> Table:
    if not hasattr(data, "num_rows"):
        raise InputError(f"{source} is a stream. Load it without streaming=True.")
    limits.ROWS.check(data.num_rows, source)
    names, arrow = data.column_names, data.with_format("arrow")

    def column(place: int, most: int | None) -> list[Any]:
        feature = data.features[names[place]]
        if most and getattr(feature, "dtype", "") not in ("string", "large_string"):
            return []  # other columns may hold images or vectors
        values = arrow.select_columns(names[place])[:most].column(0).to_pylist()
        if not hasattr(feature, "names"):
            return values
        # A ClassLabel, where -1 hides a label. Stars and the like are scores by their numbers.
        labels = (
            range(len(feature.names)) if options.kind in ("scores", "similarity") else feature.names
        )
        return [None if value is None or value < 0 else labels[value] for value in values]

    return from_columns(source, "position", names, count(), column, options)
