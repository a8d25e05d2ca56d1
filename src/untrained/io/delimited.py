"""Rows of a CSV or TSV file, be it a user's table or an export."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from untrained.errors import InputError

_DELIMITERS = ",\t;|"


class MalformedRowError(InputError):
    """A row that another delimiter or another use of quotation marks might explain."""


def likely_delimiters(lines: Sequence[str]) -> list[str]:
    """The commonest first."""
    return sorted(_DELIMITERS, key="".join(lines).count, reverse=True)


def numbered_rows(
    path: Path, lines: Sequence[str], delimiter: str, quoted: bool = True, hint: str = ""
) -> Iterator[tuple[int, list[str]]]:
    """Each row's fields, after the number of its first line. An error ends with `hint`."""
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    number = 1
    try:
        for fields in reader:
            yield number, fields
            number = reader.line_num + 1
    except csv.Error as error:
        raise MalformedRowError(
            f"{path}, line {number}: the row cannot be read ({error}).{hint}"
        ) from None
