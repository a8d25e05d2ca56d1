"""Tables as text, laid out once for Markdown, LaTeX and HTML."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from untrained.results.entries import AVERAGE, FAILED, Entry, Row, Table, with_average
from untrained.results.keys import declared_vectors
from untrained.results.summary import SYNTHETIC

MISSING = "–"
_GUESSING = "Guessing: the score with no encoder, as by always naming the commonest class."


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
    commands: Sequence[str] = ()
    advice: str = "To complete it, add the data options of the earlier runs, and store= or known=:"
    offer: str = "How to complete this table"  # on a page, the commands open at a click on it


def table_sheet(table: Table) -> Sheet:
    shown = [row for row in table.rows if not row.hidden]
    columns = (table.hides_unrun and table.measured_columns) or table.columns
    groups = [""] if any(row.group for row in table.rows) else []
    details = list(dict.fromkeys(name for row in table.rows for name in row.details))
    blocks = [
        [
            [
                *(Text(row.group if index == 0 else "") for _ in groups),
                Text(row.label),
                *(Text(row.details.get(name, "")) for name in details),
                *(
                    entry_text(row.entries[name], table.is_best(row, name), table.decimals)
                    for name in columns
                ),
            ]
            for index, row in enumerate(rows)
        ]
        for _, rows in groupby(shown, lambda row: row.group or row.role == "rival")
    ]
    labels = [*groups, table.heading, *details]
    caption = f"{SYNTHETIC} {table.caption}" if table.synthetic else table.caption
    header, notes = labels + columns, list(_legend(table))
    if table.guesses.keys() & columns:
        names = [*groups, "Guessing", *("" for _ in details)]
        blocks.append([[*map(Text, names), *_guesses(table, columns)]])
        notes.append(_GUESSING)
    if unrun := [name for name in table.columns if name not in (*columns, AVERAGE)]:
        notes.append(f"Not run, and left out: {', '.join(unrun)}.")
    notes += table.notes
    return Sheet(
        table.name, table.title, caption, header, len(labels), blocks, notes, table.commands
    )


def _guesses(table: Table, columns: Sequence[str]) -> list[Text]:
    tasks = [name for name in table.columns if name != AVERAGE]
    entries = with_average({name: Entry(table.guesses.get(name)) for name in tasks})
    return [entry_text(entries[name], decimals=table.decimals) for name in columns]


def _legend(table: Table) -> Iterator[str]:
    if any(table.is_best(row, column) for row, column, _ in table.entries()):
        scope = "block" if any(row.group for row in table.rows) else "column"
        aside = any(row.role == "reference" and not row.hidden for row in table.rows)
        best = "lowest" if table.lowest_is_best else "highest"
        yield f"Bold: the {best} {'untrained score' if aside else 'score'} in its {scope}."
    if any(row.role == "leaky" for row in table.rows):
        yield "Pooling over padding can leak labels, so rows with it are never bold."
    yield from table.footnotes


def entry_text(entry: Entry, best: bool = False, decimals: int = 1) -> Text:
    if entry.has_failed:
        return Text("failed", marks=FAILED, faint=True)
    if entry.mean is None:
        return Text(MISSING, faint=True)
    spread = "" if entry.std is None else f"±{entry.std:.{decimals}f}"
    return Text(number(entry.mean, decimals), spread, entry.suffix, best, not entry.measured)


def number(value: float, decimals: int = 1) -> str:
    rounded = round(value, decimals) + 0  # adding 0 turns -0.0 into 0.0
    return f"{rounded:.{decimals}f}".replace("-", "−")


def settings_sheet(table: Table) -> Sheet:
    """A line for each row and winning setting, with the tasks that it won, and how."""
    won: dict[tuple[Row, str, str], list[str]] = defaultdict(list)
    for row, column, entry in table.entries():
        if entry.setting:
            won[row, entry.setting, entry.search].append(column)
    lines = [
        [*map(Text, [row.title, setting, ", ".join(tasks), search])]
        for (row, setting, search), tasks in won.items()
    ]
    header, caption = ["Row", "Setting", "Tasks", "Chosen by"], SYNTHETIC if table.synthetic else ""
    return Sheet(f"{table.name}-settings", table.title, caption, header, len(header), [lines])


def provenance_sheet(results: pd.DataFrame) -> Sheet:
    names = ["data", "vectors", "protocol", "evaluator", "computation", "version", "commit"]
    # A sweep over random vectors has dozens of kinds of them.
    vectors = results["vectors"].str.replace(r"^random .*", "random", regex=True)
    vectors = vectors.str.replace(
        r"^file (\w+) as (\w+)$", lambda own: f"{declared_vectors(own[2])} {own[1]}", regex=True
    )
    counts = results.assign(vectors=vectors).groupby(names)["cell_id"].nunique()
    lines = [[*(Text(str(part)) for part in key), Text(f"{n:,}")] for key, n in counts.items()]
    header = [*map(str.capitalize, names), "Results"]
    caption = "Every result that was read, with the code that computed it."
    return Sheet("provenance", "Provenance", caption, header, len(names), [lines])
