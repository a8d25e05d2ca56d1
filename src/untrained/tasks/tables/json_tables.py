"""JSON: an object on each line, or one document in a layout that pandas or an API writes."""

import json
from pathlib import Path
from typing import Any

from untrained.errors import InputError
from untrained.tasks.tables.columns import Header, MissingColumnError
from untrained.tasks.tables.fields import SPLIT_NAMES
from untrained.tasks.tables.lines import read_lines
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, from_columns


def read_json(path: Path, options: Options) -> UserTable:
    unit, records = _numbered_records(path, options)
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: expected an object, as in {{...}}.")
    rows = list(records.values())
    names = list(dict.fromkeys(name for record in rows for name in record))

    def column(place: int, most: int | None) -> list[Any]:
        return [record.get(names[place]) for record in rows[:most]]

    return from_columns(str(path), unit, names, records, column, options)


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: this is not JSON ({error.msg}).") from None


def _numbered_records(path: Path, options: Options) -> tuple[str, dict[int, Any]]:
    lines = read_lines(path, options.encoding)
    filled = {number: text for number, line in enumerate(lines, 1) if (text := line.strip())}
    if not filled:
        raise InputError(f"{path} has no rows.")
    first = next(iter(filled.values()))
    if len(filled) > 1 and first.startswith("{") and first.endswith("}"):
        return "line", {number: _parse(line, path, number) for number, line in filled.items()}
    document = _parse("".join(lines), path, 1)
    if isinstance(document, dict):
        document = _unwrapped(document, path, options)
    if not isinstance(document, list):
        return "line", {min(filled): document}
    return "record", dict(enumerate(document, start=1))


def _unwrapped(document: dict[str, Any], path: Path, options: Options) -> Any:
    """The records that an object holds, or the object if it is a record itself."""
    try:
        places = Header(str(path), list(document)).columns(options).places
    except MissingColumnError:
        return _records_within(document, path)
    values = list(document.values())
    if not all(isinstance(values[place], dict | list) for place in places):
        return document
    # A column under each name: {"text": {"0": ..., "1": ...}}, or {"text": [..., ...]}.
    columns = {
        name: dict(enumerate(column)) if isinstance(column, list) else column
        for name, column in document.items()
        if isinstance(column, dict | list)
    }
    if len({len(column) for column in values if isinstance(column, list)}) > 1:
        raise InputError(f"{path}: its lists differ in length, so they are not a table's columns.")
    index = dict.fromkeys(key for column in columns.values() for key in column)
    return [{name: column.get(key) for name, column in columns.items()} for key in index]


def _records_within(document: dict[str, Any], path: Path) -> Any:
    if all(isinstance(document.get(part), list) for part in ("columns", "data")):
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) == 1:
        return next(iter(lists.values()))
    if lists and all(name.lower() in SPLIT_NAMES for name in lists):
        return [{"split": name, **record} for name, own in lists.items() for record in own]
    if lists:
        raise InputError(f"{path} has records under each of {list(lists)[:5]}. Keep one list.")
    if all(isinstance(value, dict) for value in document.values()):  # a record under each id
        return list(document.values())
    return document
