"""Scores over seeds, arranged in rows and columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

import pandas as pd

AVERAGE = "Avg."
QUOTED = "§"  # marks a figure that was not measured here


@dataclass(frozen=True)
class Entry:
    """One number of a table. Without a mean, it is missing."""

    mean: float | None = None
    std: float | None = None
    seeds: int = 0
    dim: int | None = None
    setting: str = ""  # the one that won on dev
    search: str = ""  # how it was chosen
    marks: dict[str, str] = field(default_factory=dict)  # footnote symbols, each with its details
    comparable: bool = False  # with its row's published figure

    @classmethod
    def of(cls, runs: pd.DataFrame, **about: Any) -> "Entry":
        """For the runs of one setting on one task. The standard deviation has ddof 0."""
        test = runs["test"].to_numpy()
        std = float(test.std()) if len(test) > 1 else None
        return cls(float(test.mean()), std, len(test), int(runs["dim"].iloc[0]), **about)

    @property
    def measured(self) -> bool:
        return self.mean is not None and QUOTED not in self.marks

    @property
    def symbols(self) -> str:
        return "".join(self.marks)


Entries = dict[str, Entry]  # by column


@dataclass(frozen=True, eq=False)
class Row:
    label: str
    entries: Entries
    published: Mapping[str, tuple[float, float | None]] = field(default_factory=dict)  # mean, std
    role: Literal["rival", "reference", "derived", "leaky"] = "rival"  # only rivals can be bold
    group: str = ""
    details: Mapping[str, str] = field(default_factory=dict)  # further labels, by their heading
    hidden: bool = False  # left out everywhere but in the CSV file

    @property
    def title(self) -> str:
        """All its labels in one line. A bare number says what it is, unless it is the width."""
        details = [
            f"{name} {value}" if value[:1].isdigit() and name.lower() != "dim" else value
            for name, value in self.details.items()
        ]
        return " ".join(filter(None, [self.group, self.label, *details]))

    @property
    def has_results(self) -> bool:
        return any(entry.measured for entry in self.entries.values())


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # of its files
    title: str
    caption: str
    rows: Sequence[Row]
    heading: str = "Model"  # above the labels. For a curve, a group is a line and a label its x
    has_best: bool = True
    notes: Sequence[str] = ()
    commands: Sequence[str] = ()  # the sweeps that would complete it
    legend: Mapping[str, str] = field(default_factory=dict)  # what each mark means
    synthetic: bool = False
    decimals: int = 1
    lowest_is_best: bool = False

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0].entries)

    def entries(self) -> Iterator[tuple[Row, str, Entry]]:
        """All but those that are computed from others."""
        for row in self.rows:
            for column, entry in row.entries.items():
                if row.role != "derived" and column != AVERAGE:
                    yield row, column, entry

    def is_best(self, row: Row, column: str) -> bool:
        """Among the rivals of its group, as the scores are shown."""
        rivals = [
            r for r in self.rows if self.has_best and (r.role, r.group) == ("rival", row.group)
        ]
        means = {rival: rival.entries[column].mean for rival in rivals}
        shown = {r: round(mean, self.decimals) for r, mean in means.items() if mean is not None}
        best = min if self.lowest_is_best else max
        return len(shown) > 1 and shown.get(row) == best(shown.values())


def with_average(entries: Entries) -> Entries:
    means, marks = means_of(list(entries.values())), marks_of(list(entries.values()))
    return {**entries, AVERAGE: Entry(fmean(means), marks=marks) if means else Entry()}


def means_of(entries: Sequence[Entry]) -> list[float]:
    """Empty if any is missing."""
    means = [entry.mean for entry in entries if entry.mean is not None]
    return means if len(means) == len(entries) else []


def marks_of(entries: Sequence[Entry]) -> dict[str, str]:
    return {symbol: "" for entry in entries for symbol in entry.marks}
