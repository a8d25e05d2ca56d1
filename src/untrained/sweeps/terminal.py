"""The tables that a sweep prints."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

from untrained.credentials import redacted
from untrained.results.cell import Cell
from untrained.results.entries import FAILED, Entry
from untrained.results.summary import SYNTHETIC, summarise
from untrained.sweeps.activity import Activity

_MOST_ERRORS = 20
_WIDEST_LABEL = 22  # longer ones wrap
_STATES = ("done", "running", "queued", "failed", "missing")


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a log file has no edge to wrap at
    return console


def _table(labels: Iterable[str], numbers: Iterable[str]) -> Table:
    columns = [Column(name, overflow="fold") for name in labels]
    columns += [Column(name, justify="right", no_wrap=True) for name in numbers]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def show_scores(results: pd.DataFrame) -> None:
    console = _console()
    for summary in summarise(results):
        caption = f"{SYNTHETIC}\n{summary.caption}" if summary.synthetic else summary.caption
        console.print(f"\n{caption}", style="bold")
        console.print(*summary.notes, *summary.footnotes, sep="\n")
        labels = pd.DataFrame([{summary.heading: row.label, **row.details} for row in summary.rows])
        scores = pd.DataFrame([row.entries for row in summary.rows]).map(_mean_and_std)
        taken = sum(min(_width(labels[name]), _WIDEST_LABEL) for name in labels)
        for tasks in _fitting(scores, console.width - taken - 2):
            table = _table(labels.columns, tasks)
            for row in pd.concat([labels, scores[tasks]], axis=1).itertuples(index=False):
                table.add_row(*row)
            console.print(table)


def _mean_and_std(entry: Entry) -> str:
    if entry.mean is None:
        return f"failed{FAILED}" if entry.has_failed else "–"
    spread = "" if entry.std is None else f"±{entry.std:.1f}"
    return f"{entry.mean:.1f}{spread}{entry.suffix}"


def _width(column: pd.Series) -> int:
    return max(map(len, [str(column.name), *column])) + 2


def _fitting(scores: pd.DataFrame, room: int) -> list[list[str]]:
    """The tasks, in as few equal groups as fit the terminal."""
    names = list(scores.columns)
    most = max(1, room // max(_width(scores[name]) for name in names))
    size = -(-len(names) // -(-len(names) // most))
    return [names[start : start + size] for start in range(0, len(names), size)]


def show_failures(failures: Mapping[Cell, str]) -> None:
    by_error: dict[str, list[Cell]] = defaultdict(list)
    for cell, error in failures.items():
        by_error[redacted(error)].append(cell)  # an earlier release's may hold a secret
    table = _table(["failed", "error"], [])
    for error, cells in list(by_error.items())[:_MOST_ERRORS]:
        more = f", and {len(cells) - 1:,} more" if len(cells) > 1 else ""
        table.add_row(cells[0].describe() + more, error)
    if len(by_error) > _MOST_ERRORS:
        table.add_row("...", f"{len(by_error) - _MOST_ERRORS:,} other errors")
    _console().print(table)


def show_status(cells: Sequence[Cell], done: Collection[str], activity: Activity) -> None:
    states = activity.states(cells, done)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, state in zip(cells, states, strict=True):
        counts[cell.setup.encoder][state] += 1
    table = _table(["encoder"], _STATES)
    for name, count in [*counts.items(), ("all", Counter(states))]:
        table.add_row(name, *(f"{count[state]:,}" for state in _STATES))
    _console().print(table)
    if failed := [cell for cell, state in zip(cells, states, strict=True) if state == "failed"]:
        show_failures({cell: activity.errors[cell.id] for cell in failed})
