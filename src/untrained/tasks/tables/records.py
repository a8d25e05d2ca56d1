"""Tables that name their columns: Parquet files and DataFrames."""

import re
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from untrained.errors import InputError
from untrained.tasks.tables import limits
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, from_columns

if TYPE_CHECKING:
    import pandas as pd

# Arrow's names for text, lists of texts, categories and numbers.
_SMALL = re.compile(
    r"(large_)?(string|list<\w+: (large_)?string>)|dictionary<.*|bool|u?int\d+|float|double"
)


def read_parquet(path: Path, options: Options) -> UserTable:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, page_checksum_verification=True) as file:
        metadata, names, types = file.metadata, file.schema_arrow.names, file.schema_arrow.types
        limits.ROWS.check(metadata.num_rows, path)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        limits.BYTES.check(sum(group.total_byte_size for group in groups), path)

        def column(place: int, most: int | None) -> list[Any]:
            batches = file.iter_batches(most or 1024, columns=[names[place]], use_threads=False)
            if most:  # other columns may hold images or vectors
                first = next(batches, None) if _SMALL.fullmatch(str(types[place])) else None
                return [] if first is None else first.column(0).to_pylist()
            fields, size = [], 0
            for batch in batches:
                size += batch.nbytes  # the metadata counts a repeated value only once
                limits.BYTES.check(size, path)
                fields += batch.column(0).to_pylist()
            if len(fields) != metadata.num_rows:
                raise InputError(f"{path} is damaged: its counts of rows disagree.")
            return fields

        return from_columns(str(path), "row", names, count(1), column, options)


def read_frame(frame: "pd.DataFrame", options: Options) -> UserTable:
    source = "The DataFrame"
    limits.ROWS.check(len(frame), source)

    def column(place: int, most: int | None) -> list[Any]:
        series = frame.iloc[:most, place]
        return [
            None
            if missing
            else field.tolist()
            if isinstance(field, np.ndarray | np.generic)
            else field
            for field, missing in zip(series, series.isna(), strict=True)
        ]

    return from_columns(source, "position", list(frame.columns), count(), column, options)
