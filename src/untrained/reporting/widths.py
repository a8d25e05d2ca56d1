"""Fits a sheet on a page that is 1,280 pixels wide, whatever the reader's font."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from untrained.reporting.sheets import Sheet, Text

# In pixels, for the styles of layout.html.jinja in DejaVu Sans, which is wider than most.
_PAGE, _PADDING, _LETTER, _SMALL_LETTER = 1200, 13, 8.6, 6.4
_LONGEST_WORD = 24  # letters; a longer one may be broken anywhere
_BREAK = re.compile(r"\s|(?<=\w-)(?=[A-Za-z])")  # where a browser may start a new line


def parts(sheet: Sheet) -> Iterator[Sheet]:
    """Grids that each repeat the labels, with as many columns of numbers as fit beside them."""
    least, labels = _least_widths(sheet), list(range(sheet.labels))
    columns = labels.copy()
    for column in range(sheet.labels, len(sheet.header)):
        if columns != labels and sum(least[n] for n in [*columns, column]) > _PAGE:
            yield _only(sheet, columns)
            columns = labels.copy()
        columns.append(column)
    yield _only(sheet, columns)


def is_crowded(sheet: Sheet) -> bool:
    """Whether it fits only if short words are broken too."""
    return sum(_least_widths(sheet)) > _PAGE


def has_long_word(text: str) -> bool:
    return _longest_word(text) > _LONGEST_WORD


def _only(sheet: Sheet, columns: list[int]) -> Sheet:
    blocks = [[[line[n] for n in columns] for line in block] for block in sheet.blocks]
    return replace(sheet, header=[sheet.header[n] for n in columns], blocks=blocks)


def _least_widths(sheet: Sheet) -> list[float]:
    lines = [list(map(Text, sheet.header)), *(line for block in sheet.blocks for line in block)]
    return [_PADDING + max(map(_least_width, column)) for column in zip(*lines, strict=True)]


def _least_width(text: Text) -> float:
    """With every line break that is allowed."""
    letters = min(_longest_word(text.value), _LONGEST_WORD)
    return _LETTER * letters + _SMALL_LETTER * _longest_word(text.spread + text.marks)


def _longest_word(text: str) -> int:
    return max(map(cell_len, _BREAK.split(text)))
