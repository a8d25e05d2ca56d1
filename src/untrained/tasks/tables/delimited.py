"""CSV and TSV. The delimiter is the one with which a header appears."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from untrained.errors import InputError
from untrained.io.delimited import MalformedRowError, likely_delimiters, numbered_rows
from untrained.tasks.tables.columns import MissingColumnError
from untrained.tasks.tables.lines import read_lines
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.probing import is_probing_file, read_probing_file
from untrained.tasks.tables.table import FieldGrid, NumberedRow, UserTable, is_blank

_SCORE = re.compile(r"[-+]?\d+([.,]\d+)?")
_END_OF_MARKDOWN = ["```"]  # copied with a table; the opening line passes for a title


def _rows(path: Path, lines: Sequence[str], delimiter: str, quoted: bool) -> Iterator[NumberedRow]:
    hint = " If quotation marks are plain text here, set `quoted: false`." if quoted else ""
    rows = numbered_rows(path, lines, delimiter, quoted, hint)
    return (row for row in rows if row[1] != _END_OF_MARKDOWN)


def _noting_extra_fields(
    rows: Iterator[NumberedRow], named: int, written: int, faults: list[tuple[int, str]]
) -> Iterator[NumberedRow]:
    """The header has `written` fields, of which those after the first `named` are empty."""
    for number, fields in rows:
        if not all(map(is_blank, fields[named:])):
            fault = f"expected {written} fields, found {len(fields)}."
            if len(fields) <= written:
                filled = max(n for n, field in enumerate(fields, start=1) if not is_blank(field))
                fault = f"its text runs on into column {filled}, and only {named} have a name."
            faults.append((number, f"{fault} Put quotation marks around text with the delimiter."))
        yield number, fields


def _without_spaces_after_quotes(lines: Sequence[str], delimiter: str) -> Sequence[str]:
    """People type `"a, b" ,c`, which the csv module refuses."""
    text, mark = "".join(lines), re.escape(delimiter)
    if delimiter.isspace() or not re.search(rf'" +({mark}|$)', text, re.MULTILINE):
        return lines
    # Every quoted field is matched whole, so that nothing inside one is touched.
    field = rf'(?:^|(?<={mark}))( *"[^"]*(?:""[^"]*)*") *(?={mark}|$)'
    return io.StringIO(re.sub(field, r"\1", text, flags=re.MULTILINE)).readlines()


def _read(
    path: Path, lines: Sequence[str], delimiter: str, quoted: bool, options: Options
) -> UserTable:
    lines = _without_spaces_after_quotes(lines, delimiter) if quoted else lines
    grid = FieldGrid(str(path), "line", _rows(path, lines, delimiter, quoted), options)
    width = max(place for place, name in enumerate(grid.header, start=1) if not is_blank(name))
    misshapen: list[tuple[int, str]] = []
    grid.rows = _noting_extra_fields(grid.rows, width, len(grid.header), misshapen)
    table = grid.table()
    table.misshapen = misshapen
    table.delimiter = delimiter
    return table


def _refuse_swallowed_rows(path: Path, lines: Sequence[str], table: UserTable) -> None:
    """An unclosed quotation mark joins lines that each have every field, up to the next mark."""
    if not table.rows or len(table.rows) + 1 >= len(lines):
        return
    delimiter, place = table.delimiter or ",", table.columns.target
    width = max(number for number, name in enumerate(table.names, start=1) if name)
    written = () if place is None else table.fields(place)
    targets = {field.strip().casefold() for field in written if field}
    # Prose has a space after a comma. Rows have none, unless the header has.
    is_tight = f"{delimiter} " not in lines[max(0, table.rows[0][0] - 2)]

    def has_target(line: str) -> bool:
        fields = [field.rstrip().strip('"').casefold() for field in line.split(delimiter)]
        if place is None or len(fields) < width:
            return False
        if is_tight and place == 0 and fields[1].startswith(" "):  # as in "No, thanks"
            return False
        return any(
            field in targets or (table.columns.target_role == "score" and _SCORE.fullmatch(field))
            for field in (fields[place].strip(), fields[place - width].strip())
        )  # from either end, since the text may hold delimiters

    def has_shape(line: str) -> bool:
        fields = line.rstrip("\n").split(delimiter)
        return len(fields) == len(table.names) and all(fields[p][:1].strip() for p in used)

    used, starts = table.columns.places, [n for n, _ in _rows(path, lines, delimiter, True)]
    for start, end in pairwise([*starts, len(lines) + 1]):
        joined = [*filter(str.strip, lines[start - 1 : end - 1])]
        if len(joined) > 1 and (
            all(map(has_target, joined)) or (len(joined) > 3 and all(map(has_shape, joined[1:-1])))
        ):
            raise InputError(
                f"{table.where(start)}: a quotation mark joins lines {start} to {end - 1} into one "
                "row, but each looks like a row of its own. Close it; or set `quoted: false` if "
                "quotation marks are plain text here, or `quoted: true` if this is one row."
            )


def _is_whole(table: UserTable) -> bool:
    return not table.misshapen and all(None not in fields for _, fields in table.rows)


def _read_tab_separated(path: Path, lines: Sequence[str], options: Options) -> UserTable:
    """Spreadsheets quote such files' fields, but in most corpora a quotation mark is plain text."""
    plain = _read(path, lines, "\t", False, options)
    if not any('"' in line for line in lines):
        return plain
    try:
        quoted = _read(path, lines, "\t", True, options)
    except MalformedRowError:
        return plain
    if not _is_whole(plain):
        _refuse_swallowed_rows(path, lines, quoted)
        return quoted
    if quoted.misshapen:
        return plain
    if swallowed := {number for number, _ in plain.rows} - {number for number, _ in quoted.rows}:
        raise InputError(
            f"{plain.where(min(swallowed))} could be a row, or part of a quoted field above it. "
            "Set `quoted` to true or false."
        )
    return quoted


def _find_delimiter(path: Path, lines: Sequence[str], options: Options) -> str:
    """Falls back on the commonest, with which reading explains what is missing."""
    candidates = likely_delimiters(lines[:20])
    if options.header == 0:  # nothing confirms a guess, so it must be the only one possible
        filled = [line for line in lines[:20] if line.strip()]
        candidates = [mark for mark in candidates if all(mark in line for line in filled)]
        if len(candidates) != 1:
            raise InputError(f"{path} has no header to show its delimiter. Set `delimiter`.")
    for delimiter in candidates:
        try:
            FieldGrid(str(path), "line", _rows(path, lines, delimiter, False), options)
        except (MissingColumnError, MalformedRowError):
            continue
        return delimiter
    return candidates[0]


def read_delimited(path: Path, options: Options) -> UserTable:
    lines = read_lines(path, options.encoding)
    if is_probing_file(lines) and not options.given(["header", "text", "sentence1"]):
        return read_probing_file(path, lines, options)
    delimiter = options.delimiter or _find_delimiter(path, lines, options)
    if delimiter == "\t" and options.quoted is None:
        return _read_tab_separated(path, lines, options)
    table = _read(path, lines, delimiter, options.quoted is not False, options)
    if options.quoted is None:
        _refuse_swallowed_rows(path, lines, table)
    return table
