"""A report: one page, and the files of each of its sections."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from untrained.io.files import write_files
from untrained.reporting import figures, markup, sheets
from untrained.results.entries import Table
from untrained.results.summary import summarise
from untrained.results.table import as_csv
from untrained.results.tuning import matching

_PICTURES = ("png", "svg", "pdf")
_TASKS_ACROSS = 10


@dataclass(frozen=True, eq=False)
class Section:
    """A part of the page, and the files NAME.md, .csv, .tex, .png, .svg and .pdf."""

    name: str
    title: str
    sheets: Sequence[sheets.Sheet]
    numbers: pd.DataFrame | None = None
    tables: Sequence[Table] = ()  # those that the sheets show
    draw: Callable[[], Figure] | None = None
    folded: bool = False  # on the page, the sheets open at a click

    @classmethod
    def of(cls, table: Table, draw: Callable[[], Figure] | None = None) -> "Section":
        sheet = sheets.table_sheet(table)
        return cls(table.name, table.title, [sheet], _numbers(table), [table], draw)

    @property
    def is_empty(self) -> bool:
        if self.tables:
            return not any(table.has_results for table in self.tables)
        return not any(any(sheet.blocks) or sheet.commands for sheet in self.sheets)

    @cached_property
    def pictures(self) -> dict[str, bytes]:
        return figures.render(self.draw, _PICTURES) if self.draw else {}

    @property
    def embedded_picture(self) -> str:
        return base64.b64encode(self.pictures.get("svg", b"")).decode()

    def texts(self, note: str) -> dict[str, str]:
        quoted = [f"> {markup.markdown_text(note)}\n"] if note else []
        texts = {"md": "\n".join([*quoted, *map(markup.as_markdown, self.sheets)])}
        if self.numbers is not None:
            texts["csv"] = as_csv(self.numbers.round(4))
        if self.tables or self.name == "summary":
            texts["tex"] = "\n".join(map(markup.as_latex, self.sheets))
        return texts


def write_report(
    folder: Path, results: pd.DataFrame, added: Sequence[Section], headline: str, note: str = ""
) -> Path:
    """Summarises `results`, and shows the `added` sections too. Returns the page's path."""
    sections = [_summary(results), *added]
    tables = [table for section in sections for table in section.tables]
    settings = [sheet for sheet in map(sheets.settings_sheet, tables) if any(sheet.blocks)]
    sections.append(Section("settings", "Winning settings", settings, folded=True))
    sections.append(Section("provenance", "Provenance", [sheets.provenance_sheet(results)]))
    texts = {f"{s.name}.{kind}": text for s in sections for kind, text in s.texts(note).items()}
    texts["tables.tex"] = markup.latex_document(s.name for s in sections if s.tables)
    texts["index.html"] = markup.as_page(
        "reporting/page.html.jinja",
        sections=[section for section in sections if not section.is_empty],
        synthetic=(results["data"] == "demo").all(),
        headline=headline,
        note=note,
    )
    pictures = {
        f"{s.name}.{kind}": content for s in sections for kind, content in s.pictures.items()
    }
    for name in {f"summary.{kind}" for kind in _PICTURES} - pictures.keys():  # an earlier report's
        (folder / name).unlink(missing_ok=True)
    write_files(folder, {name: text.encode() for name, text in texts.items()} | pictures)
    return folder / "index.html"


def _summary(results: pd.DataFrame) -> Section:
    # Pooling over padding leaks labels, so those scores stay out.
    tables = list(summarise(matching(results[results["main"] == 1], {"pool_padding": [None]})))
    lines = [
        {**keys, "task": task, "mean": entry.mean, "std": entry.std or 0.0, "seeds": entry.seeds}
        | {"synthetic": table.synthetic}
        for table in tables
        for keys, row in zip(table.keys.to_dict("records"), table.rows, strict=True)
        for task, entry in sorted(row.entries.items())
        if entry.measured
    ]
    numbers = pd.DataFrame(lines, columns=None if lines else ["task", "mean", "std"])
    parts = [part for table in tables for part in _narrow_parts(table)]
    laid_out = [sheets.table_sheet(replace(t, name=f"summary-{n}")) for n, t in enumerate(parts)]
    draw = partial(figures.dots, tables) if tables else None
    return Section("summary", "Summary", laid_out, numbers, tables, draw)


def _narrow_parts(table: Table) -> Iterator[Table]:
    for start in range(0, len(table.columns), _TASKS_ACROSS):
        columns = table.columns[start : start + _TASKS_ACROSS]
        rows = [replace(row, entries={c: row.entries[c] for c in columns}) for row in table.rows]
        yield replace(table, rows=[r for r in rows if any(e.measured for e in r.entries.values())])


def _numbers(table: Table) -> pd.DataFrame:
    """The rows and columns as plain numbers; their deviations and marks follow."""
    lines = []
    for row in table.rows:
        line = {"group": row.group, "row": row.label, "synthetic": table.synthetic}
        line |= {name: entry.mean for name, entry in row.entries.items()}
        line |= {f"{name} std": entry.std for name, entry in row.entries.items()}
        for name, entry in row.entries.items():
            marks = "; ".join(table.legend[symbol] for symbol in entry.marks)
            line[f"{name} marks"] = "Missing" if entry.mean is None else marks
        lines.append(line)
    return pd.DataFrame(lines)
