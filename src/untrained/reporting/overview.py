"""What every report says, whatever was run: a sentence, the summary and the winning settings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from untrained.reporting import figures, sheets
from untrained.reporting.section import ReportSection
from untrained.results.entries import Row, Table
from untrained.results.keys import BEST_OF, keys_of, labels_of
from untrained.results.summary import Summary, metrics_in, summarise, with_columns
from untrained.results.table import SETTING, main_scores
from untrained.results.tuning import counted, matching

_TASKS_ACROSS, _MOST_NAMES, _MOST_DRAWN_ROWS = 10, 12, 100
_FEWEST_APART = 5  # rows that are worth a table of their own


def what_was_run(results: pd.DataFrame) -> str:
    scores, count = main_scores(results), counted(results["cell_id"].nunique(), "result")
    if scores.empty:
        return f"{count}, none of which is an encoder's score."
    models = keys_of(scores).filter(["encoder", "encoder.model", "name"])
    encoders = labels_of(models.drop_duplicates())
    parts = [
        _listed(encoders["encoder"].unique(), "encoder"),
        _listed(with_columns(scores)["task"].unique(), "task"),
        _listed(sorted(set(scores["seed"])), "seed"),
    ]
    return f"{count}, from {parts[0]}, {parts[1]} and {parts[2]}."


def _listed(names: Sequence[Any], noun: str) -> str:
    shown = names if len(names) <= _MOST_NAMES else [*names[:_MOST_NAMES], "..."]
    return f"{counted(len(names), noun)} ({', '.join(map(str, shown))})"


def summary_section(results: pd.DataFrame) -> ReportSection:
    tables = list(summarise(fair_scores(results)))
    numbers = [_long_numbers(table) for table in tables]
    parts = [part for table in tables for part in _narrow_parts(table)]
    drawn = [part for part in parts if len(part.rows) <= _MOST_DRAWN_ROWS]
    return ReportSection(
        "summary",
        "Summary",
        [sheets.table_sheet(replace(part, name=f"summary-{n}")) for n, part in enumerate(parts)],
        pd.concat(numbers) if numbers else pd.DataFrame(columns=["task", "mean", "std"]),
        tables,
        partial(figures.dots, drawn) if drawn else None,
        hidden=not tables,
    )


def settings_section(results: pd.DataFrame, others: Iterable[ReportSection]) -> ReportSection:
    """The winner of each model on each task, then those of the `others`' tables."""
    tables = [_by_model(table) for table in summarise(fair_scores(results), most_rows=0)]
    tables += [table for section in others for table in section.tables or ()]
    listed = [sheet for sheet in map(sheets.settings_sheet, tables) if any(sheet.blocks)]
    return ReportSection("settings", "Winning settings", listed, folded=True, hidden=not listed)


def fair_scores(results: pd.DataFrame) -> pd.DataFrame:
    """Pooling over padding leaks labels."""
    return matching(main_scores(results), {"pool_padding": [None]})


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
    names += ["name"] if summary.runs["name"].any() else []
    groups = summary.runs.drop_duplicates("cell_id").groupby(names)
    tests = groups["test"]
    numbers = pd.DataFrame({"mean": tests.mean(), "std": tests.std(ddof=0), "seeds": tests.count()})
    numbers["std"] = numbers["std"].where(numbers["seeds"] > 1)
    caveats = groups["caveat"].agg(lambda own: "; ".join(sorted(set(own) - {""})))
    numbers = numbers.assign(synthetic=summary.synthetic, caveat=caveats).reset_index()
    return numbers.rename(columns={"column": "task"})


def _narrow_parts(table: Summary) -> Iterator[Table]:
    for start in range(0, len(table.columns), _TASKS_ACROSS):
        columns = table.columns[start : start + _TASKS_ACROSS]
        by_tasks: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in table.rows:
            by_tasks[tuple(c for c in columns if row.entries[c].measured)].append(row)
        rest = [row for row in table.rows if row not in by_tasks[()]]
        for tasks, rows in by_tasks.items():  # many rows that would be mostly dashes stand apart
            if 0 < len(tasks) <= len(columns) / 2 and len(rows) >= _FEWEST_APART:
                rest = [row for row in rest if row not in rows]
                yield _part(table, rows, tasks)
        if rest:
            yield _part(table, rest, columns)


def _part(summary: Summary, rows: Sequence[Row], columns: Sequence[str]) -> Table:
    """Without empty columns. A label that many rows all have moves into the caption."""
    columns = [name for name in columns if any(row.entries[name].measured for row in rows)]
    values = {name: {row.details[name] for row in rows} for name in rows[0].details}
    labels = [n for n, own in values.items() if any(own)]
    shared = [n for n in labels if len(values[n]) == 1 and len(rows) >= _FEWEST_APART]
    caption, notes = summary.caption, summary.notes
    if shared:
        caption += f" All rows: {', '.join(f'{n} {rows[0].details[n]}' for n in shared)}."
    if len(runs := summary.runs):
        notes = [metrics_in(runs[runs["column"].isin(columns)]), *notes[1:]]
    rows = [
        replace(
            row,
            entries={name: row.entries[name] for name in columns},
            details={name: row.details[name] for name in labels if name not in shared},
        )
        for row in rows
    ]
    return _with_short_headings(replace(summary, caption=caption, rows=rows, notes=notes))


def _with_short_headings(table: Table) -> Table:
    """What all tasks start with, such as a corpus, is said once. `demo/` stays, as a warning."""
    source, *others = {name.rpartition("/")[0] for name in table.columns}
    if others or not source or table.synthetic or len(table.columns) <= _TASKS_ACROSS / 2:
        return table

    def shortened(by_task: Mapping[str, Any]) -> dict[str, Any]:
        return {name.rpartition("/")[2]: by_task[name] for name in table.columns if name in by_task}

    rows = [replace(row, entries=shortened(row.entries)) for row in table.rows]
    caption = f"The tasks of {source}. {table.caption}"
    return replace(table, caption=caption, rows=rows, guesses=shortened(table.guesses))
