"""Excel workbooks. The sheet is the one that has a header."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from untrained.errors import InputError, unknown
from untrained.tasks.tables import limits
from untrained.tasks.tables.columns import MissingColumnError
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import Grid, Row, Table


@dataclass(frozen=True)
class FormulaError:
    """Such as #NAME?, which Excel makes of text that starts with = or -. It is not text."""

    code: str


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # the size that a sheet claims is often wrong
    for number, row in enumerate(sheet.rows, start=1):
        yield number, [FormulaError(c.value) if c.data_type == "e" else c.value for c in row]


def _candidates(book: Any, path: Path, options: Options) -> list[Any]:
    if options.sheet is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if str(options.sheet) not in sheets:
        raise InputError(f"{path}: {unknown('sheet', options.sheet, sheets)}")
    return [sheets[str(options.sheet)]]


def _find_grid(book: Any, path: Path, options: Options) -> Grid:
    grids, failures = {}, []
    for sheet in _candidates(book, path, options):
        try:
            grids[sheet.title] = Grid(
                f"{path}, sheet {sheet.title!r}", "row", _rows(sheet), options
            )
        except MissingColumnError as error:
            failures.append(str(error))
    if len(grids) > 1:
        raise InputError(f"{path} has a table on each of the sheets {list(grids)}. Set `sheet`.")
    if not grids:
        raise InputError("\n".join(failures[:3]) or f"{path} has no visible sheet. Set `sheet`.")
    return next(iter(grids.values()))


def read_workbook(path: Path, options: Options) -> Table:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:  # which never unpacks more than these sizes
        limits.BYTES.check(sum(member.file_size for member in archive.infolist()), path)
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with closing(load_workbook(file, read_only=True, data_only=True)) as book:
            return _find_grid(book, path, options).table()
