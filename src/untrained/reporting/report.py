"""A report: one page, and the files of each of its sections."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from untrained.errors import InputError
from untrained.io.files import write_files
from untrained.reporting import figures, markup, sheets
from untrained.results.entries import Table
from untrained.results.keys import BEST_OF, keys_of, labels_of
from untrained.results.summary import SYNTHETIC, Summary, summarise, with_columns
from untrained.results.table import SETTING, as_csv, main_scores
from untrained.results.tuning import counted, matching

_PICTURES = ("png", "svg", "pdf")
_TASKS_ACROSS, _MOST_NAMES, _MOST_DRAWN_ROWS = 10, 12, 100


@dataclass(frozen=True, eq=False)
class Section:
    """A part of the page, and the files NAME.md, .csv, .tex, .png, .svg and .pdf."""

    name: str
    title: str
    sheets: Sequence[sheets.Sheet]
    numbers: pd.DataFrame | None = None
    tables: Sequence[Table] | None = None  # those that the sheets show
    draw: Callable[[], Figure] | None = None
    folded: bool = False  # on the page, the sheets open at a click
    hidden: bool = False  # from the page; its files are written all the same

    @classmethod
    def of(cls, table: Table, draw: Callable[[], Figure] | None = None) -> "Section":
        sheet = sheets.table_sheet(table)
        return cls(table.name, table.title, [sheet], _numbers(table), [table], draw)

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
        if self.tables is not None:
            texts["tex"] = "\n".join(map(markup.as_latex, self.sheets))
        return texts


def write_report(
    folder: Path,
    results: pd.DataFrame,
    first: Sequence[Section] = (),
    last: Sequence[Section] = (),
    title: str = "",
    headlines: Sequence[str] = (),
    note: str = "",
) -> Path:
    """A summary of `results` between the `first` and `last` sections. Returns the page's path."""
    # Pooling over padding leaks labels, so those scores stay out of the summary.
    scores = matching(main_scores(results), {"pool_padding": [None]})
    tables = [[table for s in own for table in s.tables or ()] for own in (first, last)]
    tuned = [_by_model(table) for table in summarise(scores, most_rows=0)]
    settings = [
        s for s in map(sheets.settings_sheet, chain(tables[0], tuned, tables[1])) if any(s.blocks)
    ]
    sections = [
        *first,
        _summary(list(summarise(scores))),
        *last,
        Section("settings", "Winning settings", settings, folded=True, hidden=not settings),
        Section("provenance", "Provenance", [sheets.provenance_sheet(results)]),
    ]
    names = ["tables", *(section.name.lower() for section in sections)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two parts of the report are called {taken[0]}. Rename your file.")
    texts = {f"{s.name}.{kind}": text for s in sections for kind, text in s.texts(note).items()}
    texts["tables.tex"] = markup.latex_document(s.name for s in sections if s.tables)
    texts["index.html"] = markup.as_page(
        "reporting/page.html.jinja",
        title=title or "Results",
        what_was_run=what_was_run(results),
        warning=SYNTHETIC if (results["data"] == "demo").all() else "",
        headlines=list(filter(None, [note, *headlines])),
        sections=[section for section in sections if not section.hidden],
    )
    pictures = {
        f"{s.name}.{kind}": content for s in sections for kind, content in s.pictures.items()
    }
    for name in {f"summary.{kind}" for kind in _PICTURES} - pictures.keys():  # an earlier report's
        (folder / name).unlink(missing_ok=True)
    write_files(folder, {name: text.encode() for name, text in texts.items()} | pictures)
    return folder / "index.html"


def what_was_run(results: pd.DataFrame) -> str:
    scores, count = main_scores(results), counted(results["cell_id"].nunique(), "result")
    if scores.empty:
        return f"{count}, none of which is an encoder's score."
    encoders = labels_of(keys_of(scores).filter(["encoder", "encoder.model"]).drop_duplicates())
    parts = [
        _listed(encoders["encoder"].unique(), "encoder"),
        _listed(with_columns(scores)["task"].unique(), "task"),
        _listed(sorted(set(scores["seed"])), "seed"),
    ]
    return f"{count}, from {parts[0]}, {parts[1]} and {parts[2]}."


def _listed(names: Sequence[Any], noun: str) -> str:
    shown = names if len(names) <= _MOST_NAMES else [*names[:_MOST_NAMES], "..."]
    return f"{counted(len(names), noun)} ({', '.join(map(str, shown))})"


def _summary(tables: Sequence[Summary]) -> Section:
    numbers = [_long_numbers(table) for table in tables]
    parts = [part for table in tables for part in _narrow_parts(table)]
    drawn = [table for table in tables if len(table.rows) <= _MOST_DRAWN_ROWS]
    return Section(
        "summary",
        "Summary",
        [sheets.table_sheet(replace(part, name=f"summary-{n}")) for n, part in enumerate(parts)],
        pd.concat(numbers) if numbers else pd.DataFrame(columns=["task", "mean", "std"]),
        tables,
        partial(figures.dots, drawn) if drawn else None,
        hidden=not tables,
    )


def _by_model(summary: Table) -> Table:
    """Without the labels that a winning setting repeats."""
    repeated = (BEST_OF, "init", "pooling")
    rows = [
        replace(row, details={k: v for k, v in row.details.items() if k not in repeated})
        for row in summary.rows
    ]
    return replace(summary, title="Every model and task", rows=rows)


def _long_numbers(summary: Summary) -> pd.DataFrame:
    """A line for each entry, with all that names it."""
    names = [*SETTING, "vectors", "protocol", "evaluator", "computation", "column", "metric"]
    tests = summary.runs.groupby(names)["test"]
    numbers = pd.DataFrame({"mean": tests.mean(), "std": tests.std(ddof=0), "seeds": tests.size()})
    numbers = numbers.assign(synthetic=summary.synthetic).reset_index()
    return numbers.rename(columns={"column": "task"})


def _narrow_parts(table: Table) -> Iterator[Table]:
    for start in range(0, len(table.columns), _TASKS_ACROSS):
        columns = table.columns[start : start + _TASKS_ACROSS]
        rows = [replace(row, entries={c: row.entries[c] for c in columns}) for row in table.rows]
        yield replace(table, rows=[r for r in rows if r.has_results])


def _numbers(table: Table) -> pd.DataFrame:
    """The rows and columns as plain numbers; their deviations, marks and seeds follow."""
    lines = []
    for row in table.rows:
        line = {"group": row.group, "row": row.label, "synthetic": table.synthetic}
        line |= {name: entry.mean for name, entry in row.entries.items()}
        line |= {f"{name} std": entry.std for name, entry in row.entries.items()}
        for name, entry in row.entries.items():
            marks = "; ".join(table.legend[symbol] for symbol in entry.marks)
            line[f"{name} marks"] = "Missing" if entry.mean is None else marks
        line |= {f"{name} seeds": str(entry.seeds or "") for name, entry in row.entries.items()}
        lines.append(line | dict(row.details))
    return pd.DataFrame(lines)
