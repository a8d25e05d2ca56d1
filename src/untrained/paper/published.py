"""The figures printed in the paper, which `published.csv` holds under the paper's own labels.

John Wieting and Douwe Kiela, "No Training Required: Exploring Random Encoders for Sentence
Classification", ICLR 2019, Tables 1 to 8.
"""

import csv
from collections import defaultdict
from functools import cache
from importlib.resources import files

CITATION = "Wieting and Kiela (2019)"

Published = tuple[float, float | None]  # a mean and its standard deviation


def published(table: int, row: str, group: str = "") -> dict[str, Published]:
    """A row's figures by column; none for a row that the paper does not have."""
    return _rows().get((table, group, row), {})


@cache
def _rows() -> dict[tuple[int, str, str], dict[str, Published]]:
    rows: dict[tuple[int, str, str], dict[str, Published]] = defaultdict(dict)
    text = files("untrained.paper").joinpath("published.csv").read_text(encoding="utf-8")
    for line in csv.DictReader(text.splitlines()):
        figure = float(line["mean"]), float(line["std"]) if line["std"] else None
        rows[int(line["table"]), line["group"], line["row"]][line["column"]] = figure
    return rows
