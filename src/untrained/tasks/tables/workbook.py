"""Excel workbooks. The sheet is the one that has a header."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from untrained.errors import InputError, unknown
from untrained.tasks.tables import limits
from untrained.tasks.tables.columns import MissingColumnError
from untrained.tasks.tables.fields import FormulaError
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UNCALCULATED, FieldGrid, NumberedRow, UserTable

_FORMULA_WITHOUT_VALUE = re.compile(rb"(</(\w+:)?f>|<(\w+:)?f\b[^<>]*/>)(?!\s*<(\w+:)?v>[^<])")
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # as Excel stores a carriage return


def _value(field: Any) -> Any:
    if field.data_type == "e":
        return FormulaError(field.value)
    if isinstance(field.value, str):
        return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), field.value)
    return field.value


def _rows(sheet: Any, formulas: Any) -> Iterator[NumberedRow]:
    """`formulas` is the workbook opened for its formulas, if one of them may lack a value."""
    views = [sheet, formulas[sheet.title]] if formulas else [sheet]
    for view in views:
        view.reset_dimensions()  # the size that a sheet claims is often wrong
    for number, (row, *written) in enumerate(zip(*(view.rows for view in views), strict=True), 1):
        values = [_value(field) for field in row]
        for place, field in enumerate(written[0] if written else ()):
            # A formula that gave empty text has the type of text.
            if field.data_type == "f" and values[place] is None and row[place].data_type == "n":
                values[place] = UNCALCULATED
        yield number, values


def _candidates(book: Any, path: Path, options: Options) -> list[Any]:
    if options.sheet is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if str(options.sheet) not in sheets:
        raise InputError(f"{path}: {unknown('sheet', options.sheet, sheets)}")
    return [sheets[str(options.sheet)]]


def _find_grid(book: Any, formulas: Any, path: Path, options: Options) -> FieldGrid:
    grids, failures = {}, []
    for sheet in _candidates(book, path, options):
        try:
            grids[sheet.title] = FieldGrid(
                f"{path}, sheet {sheet.title!r}", "row", _rows(sheet, formulas), options
            )
        except MissingColumnError as error:
            failures.append(str(error))
    if len(grids) > 1:
        raise InputError(f"{path} has a table on each of the sheets {list(grids)}. Set `sheet`.")
    if not grids:
        raise InputError("\n".join(failures[:3]) or f"{path} has no visible sheet. Set `sheet`.")
    return next(iter(grids.values()))


def read_workbook(path: Path, options: Options) -> UserTable:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:  # which never unpacks more than these sizes
        limits.BYTES.check(sum(member.file_size for member in archive.infolist()), path)
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        lacks_values = any(_FORMULA_WITHOUT_VALUE.search(archive.read(name)) for name in sheets)
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions

        def opened(data_only: bool) -> Any:
            file = stack.enter_context(path.open("rb"))
            book = load_workbook(file, read_only=True, data_only=data_only)
            return stack.enter_context(closing(book))

        formulas = opened(data_only=False) if lacks_values else None
        return _find_grid(opened(data_only=True), formulas, path, options).table()
