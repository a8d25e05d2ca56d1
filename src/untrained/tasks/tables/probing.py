"""A file in the format of SentEval's probing tasks, as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, from_columns


def is_probing_file(lines: Sequence[str]) -> bool:
    """It has no header, and its rows start with `tr`, `va` or `te`."""
    first = next(filter(str.strip, lines), "")
    return first.startswith(("tr\t", "va\t", "te\t")) and first.count("\t") > 1


def read_probing_file(path: Path, lines: Sequence[str], options: Options) -> UserTable:
    """A split, a label, any other fields, and last a sentence that is tokenised already."""
    rows = []
    for line in lines:
        mark, label, *others = [*line.rstrip("\n").split("\t"), ""]
        rows.append((mark, label, others[-2].split() if len(others) > 1 else None))

    def column(place: int, most: int | None) -> list[Any]:
        return [row[place] for row in rows[:most]]

    numbers = range(1, len(rows) + 1)
    return from_columns(str(path), "line", ["split", "label", "text"], numbers, column, options)
