"""The figures printed in the paper, which `published.csv` holds under the paper's own labels.

John Wieting and Douwe Kiela, "No Training Required: Exploring Random Encoders for Sentence
Classification", ICLR 2019, Tables 1 to 8.
"""

import csv
from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import NamedTuple

CITATION = "Wieting and Kiela (2019)"


class Published(NamedTuple):
    mean: float
    std: float | None


def published(table: int, row: str, group: str = "") -> dict[str, Published]:
    """A row's figures by column; none for a row that the paper does not have."""
    return _rows().get((table, group, row), {})


@cache
def _rows() -> dict[tuple[int, str, str], dict[str, Published]]:
    rows: dict[tuple[int, str, str], dict[str, Published]] = defaultdict(dict)
    text = files("untrained.reporting").joinpath("published.csv").read_text(encoding="utf-8")
    for cell in csv.DictReader(text.splitlines()):
        figure = Published(float(cell["mean"]), float(cell["std"]) if cell["std"] else None)
        rows[int(cell["table"]), cell["group"], cell["row"]][cell["column"]] = figure
    return rows
