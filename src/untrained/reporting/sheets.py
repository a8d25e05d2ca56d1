"""Tables as text, laid out once for Markdown, LaTeX and HTML."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from untrained.reporting.comparison import CONDITIONS, VERDICTS, headline
from untrained.reporting.tables import AVERAGE, MEANINGS, Entry, Row, Table
from untrained.results.summary import SYNTHETIC, Summary

MISSING = "–"
_TASKS_ACROSS = 10


@dataclass(frozen=True)
class Text:
    value: str
    spread: str = ""
    marks: str = ""
    bold: bool = False
    faint: bool = False  # missing or quoted


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    title: str
    caption: str
    header: Sequence[str]
    labels: int  # how many of the columns are words, not numbers
    blocks: Sequence[Sequence[Sequence[Text]]]  # lines, with a rule between blocks
    notes: Sequence[str] = ()
    commands: Sequence[str] = ()  # what completes it


def shown_name(column: str, synthetic: bool) -> str:
    return f"demo/{column}" if synthetic and column != AVERAGE else column


def table_sheet(table: Table, table1: Table, synthetic: bool) -> Sheet:
    grouped = any(row.group for row in table.rows)
    sized = not grouped and any(row.dim for row in table.rows)
    blocks = [
        [
            [
                *[Text(row.group if index == 0 else "")] * grouped,
                Text(row.label),
                *[Text(str(row.dim or ""))] * sized,
                *(_text(row.entries[name], table.is_best(row, name)) for name in table.columns),
            ]
            for index, row in enumerate(rows)
        ]
        for _, rows in groupby(table.rows, lambda row: row.group or row.role == "untrained")
    ]
    header = [""] * grouped + ["Model" if table.has_best else ""] + ["Dim"] * sized
    steps = [table1] * (table.needs_winners and bool(table1.shortfall)) + [table]
    return Sheet(
        table.name,
        table.title,
        " ".join(filter(None, [SYNTHETIC * synthetic, table.departures, table.caption])),
        header + [shown_name(column, synthetic) for column in table.columns],
        len(header),
        blocks,
        list(_notes(table, synthetic)),
        [_command(step) for step in steps] if table.shortfall else [],
    )


def comparison_sheet(comparison: pd.DataFrame) -> Sheet:
    cells = comparison.astype(object).where(comparison.notna(), None)
    blocks = [
        [
            [
                *map(Text, [title, f"{cell.group} {cell.row}".strip(), cell.column]),
                Text(number(cell.mean), _spread(cell.std), cell.marks),
                Text(number(cell.published), _spread(cell.published_std)),
                Text(f"{cell.difference:+.2f}".replace("-", "−")),
                Text(cell.verdict, bold=not cell.within_tolerance),
            ]
            for cell in own.itertuples()
        ]
        for title, own in cells.groupby("table")
    ]
    used = "".join(comparison["marks"])
    notes = [VERDICTS, *(f"{mark} {text}." for mark, text in MEANINGS.items() if mark in used)]
    header = ["Table", "Row", "Task", "Measured", "Published", "Difference", "Verdict"]
    title, caption = "Against the paper", f"{headline(comparison)} {CONDITIONS}"
    return Sheet("comparison", title, caption, header, 3, blocks, notes if blocks else [])


def settings_sheet(table: Table, synthetic: bool) -> Sheet:
    """A line for each row and winning setting, with the tasks that it won."""
    won: dict[Row, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row, column, entry in table.cells():
        if entry.setting:
            won[row][entry.setting].append(shown_name(column, synthetic))
    lines = [
        [Text(f"{row.group} {row.label}".strip()), Text(setting), Text(", ".join(tasks))]
        for row, settings in won.items()
        for setting, tasks in settings.items()
    ]
    header, blocks = ["Row", "Setting", "Tasks"], [lines] * bool(lines)
    return Sheet(f"{table.name}-settings", table.title, SYNTHETIC * synthetic, header, 3, blocks)


def summary_sheets(summaries: Sequence[Summary]) -> Iterator[Sheet]:
    for number, summary in enumerate(summaries):
        for start in range(0, summary.scores.shape[1], _TASKS_ACROSS):
            scores = summary.scores.iloc[:, start : start + _TASKS_ACROSS]
            lines = [
                [*map(Text, labels), *map(_summary_text, texts)]
                for labels, texts in zip(summary.labels.to_numpy(), scores.to_numpy(), strict=True)
                if set(texts) != {MISSING}
            ]
            header, labels = [*summary.labels, *scores], summary.labels.shape[1]
            caption = summary.caption.replace("\n", " ")
            yield Sheet(f"summary-{number}-{start}", "Summary", caption, header, labels, [lines])


def _summary_text(text: str) -> Text:
    mean, sign, std = text.partition("±")
    return Text(mean.replace("-", "−"), sign + std, faint=text == MISSING)


def _text(entry: Entry, best: bool) -> Text:
    if entry.mean is None:
        return Text(MISSING, faint=True)
    return Text(number(entry.mean), _spread(entry.std), entry.symbols, best, not entry.measured)


def number(value: float) -> str:
    return f"{round(value, 1) + 0:.1f}".replace("-", "−")  # adding 0 turns -0.0 into 0.0


def _spread(std: float | None) -> str:
    return "" if std is None else f"±{std:.1f}"


def _notes(table: Table, synthetic: bool) -> Iterator[str]:
    entries = [entry for row in table.rows for entry in row.entries.values()]
    if any(table.is_best(row, column) for row, column, _ in table.cells()):
        grouped = any(row.group for row in table.rows)
        yield f"Bold: the highest untrained score in its {'block' if grouped else 'column'}."
    for symbol, meaning in MEANINGS.items():
        if details := {entry.marks[symbol] for entry in entries if symbol in entry.marks}:
            listed = "; ".join(sorted(details - {""}))
            yield f"{symbol} {meaning}{f' ({listed})' * bool(listed)}."
    if synthetic and any(row.role == "trained" for row in table.rows):
        yield "Published figures of trained encoders are not shown beside synthetic scores."
    derived = [
        entry for row in table.rows if row.role == "derived" for entry in row.entries.values()
    ]
    if table.departures and any(entry.mean is None for entry in derived):
        yield "A difference from a quoted figure is given only under the paper's conditions."
    if table.shortfall:
        yield f"Incomplete: {table.shortfall}."


def _command(table: Table) -> str:
    return shlex.join(["untrained", "run", "-m", f"experiment={table.name}", *table.overrides])


def provenance_sheet(results: pd.DataFrame) -> Sheet:
    names = ["data", "vectors", "protocol", "evaluator", "computation", "version", "commit"]
    # Table 8 alone has a dozen kinds of random vectors.
    vectors = results["vectors"].str.replace(r"^random .*", "random", regex=True)
    counts = results.assign(vectors=vectors).groupby(names)["cell_id"].nunique()
    lines = [[*(Text(str(part)) for part in key), Text(f"{n:,}")] for key, n in counts.items()]
    header = [*map(str.capitalize, names), "Results"]
    caption = "Every result that was read, with the code that computed it."
    return Sheet("provenance", "Provenance", caption, header, len(names), [lines])
