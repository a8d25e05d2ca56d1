"""What the sheets of an audit's sections have in common."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from untrained.auditing.outcomes import OUTCOMES
from untrained.auditing.tables import Tables
from untrained.auditing.wording import TALLY, tally
from untrained.io.files import digest
from untrained.reporting.sheets import Sheet, Text
from untrained.results.summary import SYNTHETIC

MOST_LINES = 24  # of a sheet that is read at a glance
Columns = dict[str, Callable[[Any], str | Text]]  # a header, and a row's entry under it


def sheet_of(
    audit: Tables,
    name: str,
    title: str,
    caption: str,
    blocks: Sequence[pd.DataFrame],
    columns: Columns,
    labels: int,
    notes: Sequence[str] = (),
) -> Sheet:
    """With several encoders, each block is headed by its own."""
    several, lines = len(audit.titles) > 1 and "Encoder" not in [*columns][:labels], []
    for block in blocks:
        rows = [[entry(row) for entry in columns.values()] for row in block.itertuples()]
        if several:
            first = block["encoder"].ne(block["encoder"].shift())
            rows = [
                [who if new else "", *row]
                for who, new, row in zip(block["encoder"], first, rows, strict=True)
            ]
        lines.append([[one if isinstance(one, Text) else Text(one) for one in row] for row in rows])
    header = ["Model", *columns] if several else [*columns]
    return labelled(audit, Sheet(name, title, caption, header, labels + several, lines, notes))


def labelled(audit: Tables, sheet: Sheet) -> Sheet:
    """With a name of its own, since a paper may include the tables of several audits."""
    slug = re.sub(r"[^a-z0-9]+", "-", audit.encoder.lower().rpartition("/")[2]).strip("-")[:24]
    own = digest([audit.encoder, audit.about["data"], audit.about["protocol"]])[:4]
    caption = f"{SYNTHETIC} {sheet.caption}" if audit.about["synthetic"] else sheet.caption
    return replace(sheet, name=f"{sheet.name}-{slug}-{own}", caption=caption)


def is_long(sheet: Sheet) -> bool:
    return sum(map(len, sheet.blocks)) > MOST_LINES


def for_each_model(sheet: Sheet) -> list[Sheet]:
    """A sheet of several models as a narrower one for each. The last has the notes."""
    if sheet.header[0] != "Model" or not all(block and block[0][0].value for block in sheet.blocks):
        return [sheet]
    narrow = replace(sheet, header=sheet.header[1:], labels=sheet.labels - 1)
    return [
        replace(
            narrow,
            title=f"{sheet.title}: {block[0][0].value}",
            blocks=[[line[1:] for line in block]],
            notes=sheet.notes if block is sheet.blocks[-1] else (),
        )
        for block in sheet.blocks
    ]


def average_label(audit: Tables) -> str:
    """A task may be called Average too."""
    label = "Average"
    while label in set(audit.gains["task"]):
        label += " of all"
    return label


def shared_metric(audit: Tables) -> str | None:
    first, *others = audit.gains["metric"].unique()
    return None if others else str(first)


def score_label(audit: Tables) -> str:
    """For an axis of scores that are averaged over the tasks."""
    name = shared_metric(audit) or "score"
    return f"Average test {name}" if len(audit.about["data"]) > 1 else f"Test {name}"


def views(audit: Tables) -> list[bool]:
    """The values of `standardised` to show. With no classifier, both are the same."""
    main = audit.about["protocol"]["standardise"]
    other = audit.scores[audit.scores["standardised"] != main]
    return [main, not main] if other["dev"].notna().any() else [main]


def with_averages(audit: Tables, standardised: bool) -> Iterator[pd.DataFrame]:
    """For each encoder: its tasks, then each kind's average and that of all, where they differ."""
    for title in audit.titles:
        gains, kinds, average = (
            table[(table["encoder"] == title) & (table["standardised"] == standardised)]
            for table in (audit.gains, audit.kinds, audit.average)
        )
        parts = [gains.assign(low=gains["holm_low"], high=gains["holm_high"])]
        if len(kinds) > 1:
            parts.append(
                kinds.assign(task=f"{average_label(audit)}, " + kinds["kind"])[kinds["tasks"] > 1]
            )
        if len(gains) > 1:
            parts.append(average.assign(task=average_label(audit)))
        yield pd.concat(parts).fillna({"baseline": "", "matched_baseline": ""})


def tally_column(table: pd.DataFrame, prefix: str = "") -> Columns:
    """None where no task's rows have scores of their own."""
    names = [prefix + name for name in OUTCOMES]
    if names[0] not in table or table[names[0]].isna().all():
        return {}
    return {TALLY: lambda row: tally(*(getattr(row, name) for name in names))}


def by_encoder(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in table.groupby("encoder", sort=False)]
