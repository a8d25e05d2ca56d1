"""What a table holds, and the rows and columns that are computed from others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from untrained.reporting.published import CITATION, Published
from untrained.results.tuning import PAPER_SEEDS

SEEDS = len(PAPER_SEEDS)
FEWER_SEEDS, SMALLER_GRID, SHORTER_SEARCH, QUOTED = "†", "‡", "¶", "§"
OTHER_MODELS = "◊"
MEANINGS = {
    FEWER_SEEDS: f"Fewer seeds than the paper's {SEEDS}",
    SMALLER_GRID: "A smaller grid than the paper's",
    SHORTER_SEARCH: "The setting was chosen on fewer seeds than were scored",
    QUOTED: f"Quoted from {CITATION}, or computed from a quoted figure",
    OTHER_MODELS: "Other files or checkpoints of this model have results too",
}


@dataclass(frozen=True)
class Entry:
    """One number of a table. Without a mean, it is missing."""

    mean: float | None = None
    std: float | None = None
    marks: dict[str, str] = field(default_factory=dict)  # each with its details
    comparable: bool = False  # its data, vectors, protocol and width are the paper's
    dim: int | None = None
    setting: str = ""

    @property
    def measured(self) -> bool:
        return self.mean is not None and QUOTED not in self.marks

    @property
    def symbols(self) -> str:
        return "".join(symbol for symbol in MEANINGS if symbol in self.marks)


Entries = dict[str, Entry]  # by column


@dataclass(frozen=True, eq=False)
class Row:
    label: str
    entries: Entries
    published: dict[str, Published] = field(default_factory=dict)
    role: Literal["untrained", "trained", "derived"] = "untrained"
    group: str = ""
    dim: int | None = None

    @property
    def has_results(self) -> bool:
        return any(entry.measured for entry in self.entries.values())


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # of its files, and of the experiment that fills it
    caption: str
    columns: Sequence[str]
    rows: Sequence[Row]
    overrides: Sequence[str]  # for that experiment
    departures: str = ""  # from the paper's vectors and protocol
    needs_winners: bool = False
    has_best: bool = True

    @property
    def title(self) -> str:
        return f"{self.name[:-1].capitalize()} {self.name[-1]}"

    def cells(self) -> Iterator[tuple[Row, str, Entry]]:
        """All but those that are computed from others."""
        for row in self.rows:
            for column, entry in row.entries.items():
                if row.role != "derived" and column != AVERAGE:
                    yield row, column, entry

    @property
    def has_results(self) -> bool:
        return any(entry.measured for _, _, entry in self.cells())

    @property
    def shortfall(self) -> str:
        """What `--strict` objects to. Trained encoders are optional, so they never count."""
        entries = [entry for row, _, entry in self.cells() if row.role == "untrained"]
        counts = {
            "missing": sum(entry.mean is None for entry in entries),
            "marked": sum(bool(entry.marks) for entry in entries),
        }
        listed = " and ".join(f"{count} {what}" for what, count in counts.items() if count)
        return listed and f"{listed}, of {len(entries)} cells"

    def is_best(self, row: Row, column: str) -> bool:
        """Among the untrained rows of its group, as the scores are shown."""
        rivals = [r for r in self.rows if r.role == "untrained" and r.group == row.group]
        means = {r: round(mean, 1) for r in rivals if (mean := r.entries[column].mean) is not None}
        return self.has_best and len(means) > 1 and means.get(row) == max(means.values())


AVERAGE = "Avg."


def with_average(entries: Entries) -> Entries:
    means = _means(list(entries.values()))
    average = Entry(fmean(means), marks=_marks(list(entries.values()))) if means else Entry()
    return {**entries, AVERAGE: average}


def difference(label: str, upper: Sequence[Row], lower: Sequence[Row]) -> Row:
    """The highest score of `upper` less the highest of `lower`, where none of them is missing."""
    entries = {}
    for column in lower[0].entries:
        first, second = ([row.entries[column] for row in rows] for rows in (upper, lower))
        marks = _marks(first + second)
        fair = QUOTED not in marks or all(entry.comparable for entry in second)
        if fair and (above := _means(first)) and (below := _means(second)):
            entries[column] = Entry(max(above) - max(below), marks=marks)
        else:
            entries[column] = Entry()
    return Row(label, entries, role="derived")


def _means(entries: Sequence[Entry]) -> list[float]:
    """Empty if any is missing."""
    means = [entry.mean for entry in entries if entry.mean is not None]
    return means if len(means) == len(entries) else []


def _marks(entries: Sequence[Entry]) -> dict[str, str]:
    return {symbol: "" for entry in entries for symbol in entry.marks}
