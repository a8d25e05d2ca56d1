"""The fields that a task needs from one file, whatever its format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, TypeVar

from untrained.errors import InputError
from untrained.tasks.tables import limits
from untrained.tasks.tables.columns import Columns, Header, MissingColumnError
from untrained.tasks.tables.fields import SPLIT_NAMES
from untrained.tasks.tables.options import Options

T = TypeVar("T")
NumberedRow = tuple[int, Sequence[Any]]  # its number in the file, and its fields

UNCALCULATED = object()  # in a workbook, a formula without a stored value
_SAMPLE_ROWS = 200
_MOST_GRADES = 6


def is_blank(field: object) -> bool:
    if isinstance(field, str):
        return not field or field.isspace()
    # Only NaN differs from itself.
    return field is None or field is UNCALCULATED or field == [] or field != field


@dataclass
class UserTable:
    source: str
    unit: str  # what the rows' numbers count: lines, rows or records
    columns: Columns
    names: list[str]  # of all columns
    rows: list[NumberedRow]  # only the fields at `columns.read`
    unused: dict[int, Sequence[Any]]  # the first fields of each other column
    misshapen: Sequence[tuple[int, str]] = ()  # the numbers of rows with extra fields, and why
    delimiter: str | None = None

    def where(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def fields(self, place: int | None) -> Iterator[Any]:
        assert place is not None
        index = self.columns.read.index(place)
        return (fields[index] for _, fields in self.rows)

    def parse(self, place: int | None, parse_field: Callable[[Any], T]) -> list[T]:
        """Parses a column, and says where a field is wrong."""
        parsed = []
        for (number, _), field in zip(self.rows, self.fields(place), strict=True):
            try:
                parsed.append(parse_field(field))
            except InputError as error:
                raise InputError(f"{self.where(number)}: {error}") from None
        return parsed

    def set_fields(self, place: int | None, column: Sequence[Any]) -> None:
        assert place is not None
        index = self.columns.read.index(place)
        self.rows = [
            (number, [*fields[:index], field, *fields[index + 1 :]])
            for (number, fields), field in zip(self.rows, column, strict=True)
        ]

    def set_columns(self, columns: Columns) -> None:
        """Gives other roles to columns that have been read."""
        order = [*map(self.columns.read.index, columns.read)]
        self.rows = [(number, [fields[index] for index in order]) for number, fields in self.rows]
        self.columns = columns


def where_in(tables: Sequence[UserTable], row: int) -> str:
    """Locates a row that is counted through all tables."""
    table, *later = tables
    if row >= len(table.rows):
        return where_in(later, row - len(table.rows))
    return table.where(table.rows[row][0])


def from_columns(
    source: str,
    unit: str,
    names: Sequence[object],
    numbers: Iterable[int],
    column: Callable[[int, int | None], Sequence[Any]],
    options: Options,
) -> UserTable:
    """For formats that name their columns. `column(place, most)` gives the first fields of one."""
    limits.COLUMNS.check(len(names), source)
    header = Header(source, names)
    columns = header.columns(options)
    unused = {place: column(place, _SAMPLE_ROWS) for place in _unused(names, columns, options)}
    columns = _watching(columns, unused)
    fields = zip(*(column(place, None) for place in columns.read), strict=True)
    needed = len(columns.places)
    rows: list[NumberedRow] = [
        row for row in zip(numbers, fields, strict=False) if not all(map(is_blank, row[1][:needed]))
    ]
    return UserTable(source, unit, columns, header.names, rows, unused)


def _unused(names: Sequence[object], columns: Columns, options: Options) -> list[int]:
    used = (
        columns.read if options.group else [*columns.places, *columns.joined, *columns.indicators]
    )
    return [place for place in range(len(names)) if place not in used]


def _watching(columns: Columns, unused: dict[int, Sequence[Any]]) -> Columns:
    """Tables are often sorted by split or relevance, so only a whole column can show either."""

    def could_matter(sample: Sequence[Any]) -> bool:
        values = [str(field).strip().casefold() for field in sample if not is_blank(field)]
        if columns.lacks_relevance and 0 < len(set(values)) <= _MOST_GRADES:
            return True
        if columns.lacks_labels and sample and len(set(values)) <= _MOST_GRADES:
            return True
        return 4 * sum(value in SPLIT_NAMES for value in values) > len(values)

    return replace(columns, watched=tuple(p for p, own in unused.items() if could_matter(own)))


class FieldGrid:
    """Rows of fields with a header somewhere near the top: a sheet, or delimited text."""

    def __init__(
        self, source: str, unit: str, rows: Iterable[NumberedRow], options: Options
    ) -> None:
        self._source, self._unit, self._options = source, unit, options
        self.rows = self._filled(rows)
        self.header, self.columns = self._find_header(options)

    def table(self) -> UserTable:
        """Consumes the rows below the header."""
        names = Header(self._source, self.header).names
        sample = list(islice(self.rows, _SAMPLE_ROWS))
        unused: dict[int, Sequence[Any]] = {
            place: [row[place] if place < len(row) else None for _, row in sample]
            for place in _unused(names, self.columns, self._options)
        }
        columns = _watching(self.columns, unused)
        table, places = (
            UserTable(self._source, self._unit, columns, names, [], unused),
            columns.read,
        )
        header = [self.header[place] for place in columns.places]
        for number, row in chain(sample, self.rows):
            fields = [row[place] if place < len(row) else None for place in places]
            if fields[: len(header)] != header:  # files that were joined repeat their header
                table.rows.append((number, fields))
        return table

    def _filled(self, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
        for count, (number, fields) in enumerate(rows):
            limits.ROWS.check(count, self._source)
            limits.COLUMNS.check(len(fields), self._source)
            if not all(map(is_blank, fields)) or UNCALCULATED in fields:
                yield number, fields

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
        for _, fields in candidates:
            try:
                return fields, Header(self._source, fields).columns(options)
            except MissingColumnError as error:
                failures.append((sum(not is_blank(field) for field in fields), error))
        if not failures:
            raise MissingColumnError(f"{self._source} has no rows.")
        # A title has one field, so the first row with more is the likeliest header.
        likeliest = next((error for width, error in failures if width > 1), failures[0][1])
        raise MissingColumnError(f"{likeliest} If there is no header, set `header: 0`.")
