"""The cells that a task needs from one file, whatever its format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeVar

from untrained.errors import InputError
from untrained.tasks.tables import limits
from untrained.tasks.tables.columns import Columns, Header, MissingColumnError
from untrained.tasks.tables.options import Options

T = TypeVar("T")
Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or cell == [] or cell != cell  # only NaN differs from itself


@dataclass
class Table:
    source: str
    unit: str  # what the rows' numbers count: lines, rows or records
    columns: Columns
    delimiter: str | None = None
    rows: list[Row] = field(default_factory=list)  # only the cells at `columns.places`

    def where(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def cells(self, place: int) -> Iterator[Any]:
        index = self.columns.places.index(place)
        return (cells[index] for _, cells in self.rows)

    def parse(self, place: int, parse_cell: Callable[[Any], T]) -> list[T]:
        """Parses a column, and says where a cell is wrong."""
        parsed = []
        for (number, _), cell in zip(self.rows, self.cells(place), strict=True):
            try:
                parsed.append(parse_cell(cell))
            except InputError as error:
                raise InputError(f"{self.where(number)}: {error}") from None
        return parsed


def from_columns(
    source: str,
    unit: str,
    names: Sequence[object],
    numbers: Iterable[int],
    column: Callable[[int], Sequence[Any]],
    options: Options,
) -> Table:
    """For formats that name their columns. Only those that are needed are asked for."""
    limits.COLUMNS.check(len(names), source)
    columns = Header(source, names).columns(options)
    cells = zip(*map(column, columns.places), strict=True)
    rows: list[Row] = [
        row for row in zip(numbers, cells, strict=False) if not all(map(is_blank, row[1]))
    ]
    return Table(source, unit, columns, rows=rows)


class Grid:
    """Rows of cells with a header somewhere near the top: a sheet, or delimited text."""

    def __init__(self, source: str, unit: str, rows: Iterable[Row], options: Options) -> None:
        self._source, self._unit = source, unit
        self.rows = self._filled(rows)
        self.header, self.columns = self._find_header(options)

    def table(self) -> Table:
        """Consumes the rows below the header."""
        table = Table(self._source, self._unit, self.columns)
        places = self.columns.places
        names = [self.header[place] for place in places]
        for number, row in self.rows:
            cells = [row[place] if place < len(row) else None for place in places]
            if cells != names:  # files that were joined repeat their header
                table.rows.append((number, cells))
        return table

    def _filled(self, rows: Iterable[Row]) -> Iterator[Row]:
        for count, (number, cells) in enumerate(rows):
            limits.ROWS.check(count, self._source)
            limits.COLUMNS.check(len(cells), self._source)
            if not all(map(is_blank, cells)):
                yield number, cells

    def _find_header(self, options: Options) -> tuple[Sequence[Any], Columns]:
        if options.header == 0:
            for first in islice(self.rows, 1):
                self.rows = chain([first], self.rows)
                names = range(1, len(first[1]) + 1)
                return names, Header(self._source, names).columns(options)
        candidates = islice(self.rows, limits.ROWS_ABOVE_HEADER + 1)
        if options.header:
            candidates = islice((row for row in self.rows if row[0] >= options.header), 1)
        failures = []
        for _, cells in candidates:
            try:
                return cells, Header(self._source, cells).columns(options)
            except MissingColumnError as error:
                failures.append((sum(not is_blank(cell) for cell in cells), error))
        if not failures:
            raise MissingColumnError(f"{self._source} has no rows.")
        # A title has one cell, so the first row with more is the likeliest header.
        likeliest = next((error for width, error in failures if width > 1), failures[0][1])
        raise MissingColumnError(f"{likeliest} If there is no header, set `header: 0`.")
