"""What a section of an audit's output consists of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from matplotlib.figure import Figure

from untrained.auditing.measured import Measured
from untrained.auditing.pairs import Record
from untrained.auditing.tables import Tables
from untrained.reporting.sheets import Sheet


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    draw: Callable[[Tables], Figure]
    is_wanted: Callable[[Tables], bool] = lambda audit: True


@dataclass(frozen=True, kw_only=True)
class Section:
    """`tables` go into the result and `audit.json`. The rest is made from the tables alone."""

    tables: Mapping[str, Callable[[Measured], Iterable[Record]]] = field(default_factory=dict)
    sentences: Callable[[Tables], Iterable[str]] = lambda audit: ()  # for the headline
    sheets: Callable[[Tables], Iterable[Sheet]] = lambda audit: ()
    plots: Sequence[Plot] = ()
    # Where its sheets go besides the page: nowhere, into the LaTeX file, or also to the terminal.
    reach: Literal["page", "paper", "terminal"] = "paper"
