"""An audit as plain text. What is too long for a terminal is left to the page."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from untrained.auditing.sections.ranking import BOLD
from untrained.auditing.sheets import for_each_model
from untrained.auditing.wording import TALLY
from untrained.reporting import markup
from untrained.reporting.sheets import Sheet, Text

_LONGEST_NAME = 14  # letters in a line of a column's header
_FILLER = "\N{BRAILLE PATTERN BLANK}"  # for spaces at the end of an entry, which would be stripped
_WIDEST = 100  # letters; the tallies of a wider table stand below it
_MOST_COLUMNS = 6  # of a ranking's numbers, side by side


def as_text(sheet: Sheet) -> str:
    grids = (f"{own.title}\n{_grid(own)}" for own in for_each_model(sheet))
    return "\n".join(["\n\n".join(grids), *map(markup.wrapped, sheet.notes)])


def _grid(sheet: Sheet) -> str:
    grid = markup.as_plain_text(sheet)
    has_tallies = sheet.header[0] == "Task" and TALLY in sheet.header
    if not has_tallies or max(map(len, grid.splitlines())) <= _WIDEST:
        return grid
    place = sheet.header.index(TALLY)
    lines = [line for block in sheet.blocks for line in block]
    tallies = ", ".join(f"{one[0].value} {one[place].value}" for one in lines if one[place].value)
    header = [name for name in sheet.header if name != TALLY]
    narrow = [[*line[:place], *line[place + 1 :]] for line in lines]
    grid = markup.as_plain_text(replace(sheet, header=header, blocks=[narrow]))
    return "\n".join([grid, markup.wrapped(f"{TALLY}: {tallies}.")]) if tallies else grid


def ranking_as_text(sheet: Sheet) -> str:
    """Its scores stand under each other, its names are broken, and a star stands for bold."""
    gap = [Text("")] * len(sheet.header)
    lines = [line for block in sheet.blocks for line in [gap, *block]][1:]
    columns = [[*_aligned(column)] for column in [*zip(*lines, strict=True)][1:]]
    names = [textwrap.fill(name, _LONGEST_NAME) for name in sheet.header[1:]]
    grids = []
    for start in range(0, len(columns), _MOST_COLUMNS):
        part = slice(start, start + _MOST_COLUMNS)
        block = [*zip([line[0] for line in lines], *columns[part], strict=True)]
        grid = replace(sheet, header=["", *names[part]], blocks=[block])
        grids.append(markup.as_plain_text(grid).replace(_FILLER, " "))
    notes = " ".join(note.replace(f"{BOLD}:", "Starred:", 1) for note in sheet.notes)
    return "\n".join([sheet.title, "\n\n".join(grids), markup.wrapped(notes)])


def _aligned(column: Sequence[Text]) -> Iterator[Text]:
    width = max(len(text.spread) for text in column)
    blank = _FILLER * width
    for text in column:
        yield Text("*" * text.bold + text.value, text.spread.rjust(width) if text.spread else blank)
