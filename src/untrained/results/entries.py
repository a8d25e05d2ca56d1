"""Scores over seeds, arranged in rows and columns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

import pandas as pd

from untrained.results.caveats import FAILED_FIT, UNDERFITTED, percent_cut
from untrained.results.tuning import counted

AVERAGE = "Avg."
QUOTED = "§"  # marks a figure that was not measured here
FAILED, UNDERFIT = "×", "↓"
CAVEAT_MARKS = {
    FAILED: "SentEval's regression failed to fit, and such seeds are left out",
    UNDERFIT: "The classifier stopped before it had fitted, so the score may be too low",
}


@dataclass(frozen=True)
class Entry:
    """One number of a table. Without a mean, it is missing or has failed."""

    mean: float | None = None
    std: float | None = None
    seeds: int = 0
    dim: int | None = None
    setting: str = ""  # the one that won on dev
    search: str = ""  # how it was chosen
    marks: dict[str, str] = field(default_factory=dict)  # footnote symbols, each with its details
    comparable: bool = False  # with its row's published figure
    cut: int = 0  # the percentage of texts that were longer than the encoder reads

    @classmethod
    def of(cls, runs: pd.DataFrame, **about: Any) -> "Entry":
        """For the runs of one setting on one task. The standard deviation has ddof 0."""
        caveats, test = runs["caveat"].tolist(), runs["test"].dropna().to_numpy()
        about["marks"] = dict(about.get("marks", {}))
        for symbol, caveat in {FAILED: FAILED_FIT, UNDERFIT: UNDERFITTED}.items():
            if count := sum(caveat in own for own in caveats):
                seeds = f"{count} of {counted(len(runs), 'seed')}"
                about["marks"][symbol] = seeds if count < len(runs) else ""
        mean = float(test.mean()) if len(test) else None
        std = float(test.std()) if len(test) > 1 else None
        cut = max(map(percent_cut, caveats))
        return cls(mean, std, len(test), int(runs["dim"].iloc[0]), cut=cut, **about)

    @property
    def has_failed(self) -> bool:
        """On every seed."""
        return self.mean is None and FAILED in self.marks

    @property
    def is_missing(self) -> bool:
        return self.mean is None and not self.has_failed

    @property
    def measured(self) -> bool:
        return not self.is_missing and QUOTED not in self.marks

    @property
    def symbols(self) -> str:
        return "".join(self.marks)

    @property
    def suffix(self) -> str:
        """What follows its number."""
        return self.symbols + (f" ({self.cut}% cut)" if self.cut else "")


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
            f"{name} {value}"
            if re.match(r"\d|up to \d", value) and name.lower() != "dim"
            else value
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
    legend: Mapping[str, str] = field(default_factory=dict)  # what each mark of its own means
    synthetic: bool = False
    decimals: int = 1
    lowest_is_best: bool = False
    guesses: Mapping[str, float] = field(default_factory=dict)  # by column; shown as a last row
    hides_unrun: bool = False  # columns with no measured score, everywhere but in the CSV file

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0].entries)

    @property
    def measured_columns(self) -> list[str]:
        return [name for name in self.columns if any(r.entries[name].measured for r in self.rows)]

    @property
    def meanings(self) -> dict[str, str]:
        return {**self.legend, **CAVEAT_MARKS}

    @property
    def footnotes(self) -> list[str]:
        entries = [one for row in self.rows for one in row.entries.values()]
        has_average = any(AVERAGE in row.entries for row in self.rows)
        averaged = [name for name in self.columns if name != AVERAGE] if has_average else []
        return [*footnotes(entries, self.meanings), *unlike_mtebs_mean(averaged)]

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


def footnotes(entries: Sequence[Entry], meanings: Mapping[str, str] = CAVEAT_MARKS) -> list[str]:
    """For the marks that the entries have."""
    notes = []
    for symbol, meaning in meanings.items():
        if details := {entry.marks[symbol] for entry in entries if symbol in entry.marks}:
            listed = "; ".join(sorted(details - {""}))
            notes.append(f"{symbol} {meaning} ({listed})." if listed else f"{symbol} {meaning}.")
    if any(entry.cut for entry in entries):
        notes.append("Cut: the share of texts that were longer than the encoder reads.")
    return notes


def unlike_mtebs_mean(tasks: Collection[str]) -> list[str]:
    """What must stand beside an average over these tasks, if any are the `mteb` package's."""
    if len(tasks) < 2 or not any(task.startswith("mteb/") for task in tasks):
        return []
    return [
        f"The average is over these {len(tasks)} tasks alone, and counts each subset and split as "
        "one. It is not MTEB's mean for a benchmark."
    ]


def with_average(entries: Entries) -> Entries:
    means, marks = means_of(list(entries.values())), marks_of(list(entries.values()))
    if any(entry.is_missing for entry in entries.values()):
        return {**entries, AVERAGE: Entry()}
    return {**entries, AVERAGE: Entry(fmean(means) if means else None, marks=marks)}


def means_of(entries: Sequence[Entry]) -> list[float]:
    """Empty if any is missing."""
    means = [entry.mean for entry in entries if entry.mean is not None]
    return means if len(means) == len(entries) else []


def marks_of(entries: Sequence[Entry]) -> dict[str, str]:
    return {symbol: "" for entry in entries for symbol in entry.marks}
