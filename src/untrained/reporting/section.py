"""A part of a report's page, and its files."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from untrained.reporting import figures, markup, sheets
from untrained.results.entries import Table
from untrained.results.table import as_csv

PICTURES = ("png", "svg", "pdf")


@dataclass(frozen=True, eq=False)
class ReportSection:
    """Its files are NAME.md; with numbers .csv, with tables .tex, and with a drawing pictures."""

    name: str
    title: str
    sheets: Sequence[sheets.Sheet]
    numbers: pd.DataFrame | None = None
    tables: Sequence[Table] | None = None  # those that the sheets show
    draw: Callable[[], Figure] | None = None
    folded: bool = False  # on the page, the sheets open at a click
    hidden: bool = False  # from the page; its files are written all the same

    @classmethod
    def of(cls, table: Table, draw: Callable[[], Figure] | None = None) -> "ReportSection":
        sheet = sheets.table_sheet(table)
        return cls(table.name, table.title, [sheet], _numbers(table), [table], draw)

    @cached_property
    def pictures(self) -> dict[str, bytes]:
        return figures.render(self.draw, PICTURES) if self.draw else {}

    @property
    def embedded_picture(self) -> str:
        return base64.b64encode(self.pictures.get("svg", b"")).decode()

    def files(self, note: str) -> dict[str, bytes]:
        quoted = [f"> {markup.markdown_text(note)}\n"] if note else []
        texts = {"md": "\n".join([*quoted, *map(markup.as_markdown, self.sheets)])}
        if self.numbers is not None:
            texts["csv"] = as_csv(self.numbers.round(4))
        if self.tables is not None:
            texts["tex"] = "\n".join(map(markup.as_latex, self.sheets))
        contents = {kind: text.encode() for kind, text in texts.items()} | self.pictures
        return {f"{self.name}.{kind}": content for kind, content in contents.items()}


def _numbers(table: Table) -> pd.DataFrame:
    """The rows and columns as plain numbers; their deviations, marks and seeds follow."""
    lines = []
    for row in table.rows:
        line = {"group": row.group, "row": row.label, "synthetic": table.synthetic}
        line |= {name: entry.mean for name, entry in row.entries.items()}
        line |= {f"{name} std": entry.std for name, entry in row.entries.items()}
        for name, entry in row.entries.items():
            marks = [table.meanings[symbol] for symbol in entry.marks]
            marks += [f"{entry.cut}% of texts cut"] if entry.cut else []
            line[f"{name} marks"] = "Missing" if entry.is_missing else "; ".join(marks)
        line |= {f"{name} seeds": str(entry.seeds or "") for name, entry in row.entries.items()}
        lines.append(line | dict(row.details))
    return pd.DataFrame(lines)
