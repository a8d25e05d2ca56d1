"""Tables that name their columns: JSON, Parquet and DataFrames."""

import json
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from untrained.errors import InputError
from untrained.tasks.tables import limits
from untrained.tasks.tables.lines import read_lines
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import Table, from_columns

if TYPE_CHECKING:
    import pandas as pd


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: this is not JSON ({error.msg}).") from None


def read_json(path: Path, options: Options) -> Table:
    """An object on each line, or one array of objects."""
    lines = read_lines(path, options.encoding)
    filled = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    if not filled:
        raise InputError(f"{path} has no rows.")
    if filled[0][1].lstrip().startswith("["):
        unit, records = "record", dict(enumerate(_parse_json("".join(lines), path, 1), start=1))
    else:
        unit, records = "line", {number: _parse_json(line, path, number) for number, line in filled}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: expected an object, as in {{...}}.")
    names = list(dict.fromkeys(name for record in records.values() for name in record))

    def column(place: int) -> list[Any]:
        return [record.get(names[place]) for record in records.values()]

    return from_columns(str(path), unit, names, records, column, options)


def read_parquet(path: Path, options: Options) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, page_checksum_verification=True) as file:
        metadata, names = file.metadata, file.schema_arrow.names
        limits.ROWS.check(metadata.num_rows, path)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        limits.BYTES.check(sum(group.total_byte_size for group in groups), path)

        def column(place: int) -> list[Any]:
            fields, size = [], 0
            for batch in file.iter_batches(1024, columns=[names[place]], use_threads=False):
                size += batch.nbytes  # the metadata counts a repeated value only once
                limits.BYTES.check(size, path)
                fields += batch.column(0).to_pylist()
            if len(fields) != metadata.num_rows:
                raise InputError(f"{path} is damaged: its counts of rows disagree.")
            return fields

        return from_columns(str(path), "row", names, count(1), column, options)


def read_frame(frame: "pd.DataFrame", options: Options) -> Table:
    source = "The DataFrame"
    limits.ROWS.check(len(frame), source)

    def column(place: int) -> list[Any]:
        series = frame.iloc[:, place]
        return [
            None
            if missing
            else field.tolist()
            if isinstance(field, np.ndarray | np.generic)
            else field
            for field, missing in zip(series, series.isna(), strict=True)
        ]

    return from_columns(source, "position", list(frame.columns), count(), column, options)
