"""The paper's part of a report."""

from dataclasses import replace
from functools import partial

import pandas as pd

from untrained.paper.comparison import compare, comparison_sheet, headline
from untrained.paper.conditions import RULE, PaperScope
from untrained.paper.grids import DOWNSTREAM, NAMES
from untrained.paper.layout import shortfall
from untrained.paper.published import CITATION
from untrained.paper.study import Study
from untrained.paper.tables import TABLES
from untrained.paper.wording import departures, word_vectors
from untrained.reporting import figures
from untrained.reporting.section import ReportSection
from untrained.reporting.sheets import Sheet
from untrained.results.entries import Table
from untrained.tasks.catalogue import SUITES

_NEED_TABLE_1 = ("table2", "figure1", "table3")  # for its winners
_LEADING_SHARE = 0.75  # of the results; with fewer, the paper's tables show too little of a study


class PaperReport:
    def __init__(self, scope: PaperScope, dim: int | None = None) -> None:
        self._scope, study = scope, Study(scope, dim)
        self.tables = [define(study) for define in TABLES]
        self._not_run = [table.title for table in self.tables if not _was_run(table, study)]
        self.comparison = compare(self.tables)
        self.headline = headline(self.comparison)
        self.shortfalls = [f"{t.title}: {shortfall(t)}" for t in self.tables if shortfall(t)]

    def leads(self, results: pd.DataFrame) -> bool:
        """Whether its tables stand for these results, of which the scope is a part."""
        own = self._scope.results
        tasks = (
            own["task"].str.replace(r".*/", "", regex=True).isin([*DOWNSTREAM, *SUITES["probing"]])
        )
        own = own[own["encoder"].isin(NAMES) & tasks]
        return own["cell_id"].nunique() >= _LEADING_SHARE * results["cell_id"].nunique()

    def sections(self) -> list[ReportSection]:
        numbers, sheet = self.comparison, comparison_sheet(self.comparison)
        return [
            *(replace(self._section(t), hidden=t.title in self._not_run) for t in self.tables),
            ReportSection(
                sheet.name, sheet.title, [sheet], numbers, folded=True, hidden=numbers.empty
            ),
            self._about(),
        ]

    def _about(self) -> ReportSection:
        sentences, empty, condition = [], self._not_run, self._scope.condition
        options = condition.options().items()
        measured = ", ".join(f"{name}={value}" for name, value in options if name != "vectors")
        measured += f", and word vectors {word_vectors(condition)}" if condition.vectors else ""
        if len(empty) < len(self.tables):
            sentences.append(f"The tables of {CITATION} are measured with {measured}.")
        if empty:
            names = ", ".join(empty) if sentences else f"every table of {CITATION}"
            sentences.append(
                f"Left out, as they have no results of their own: {names}. "
                "The Markdown file of each gives the command that fills it."
            )
        caption = " ".join(sentences)
        advice = (
            f"The paper's tables take one condition: {RULE}. These options of untrained report "
            "choose one that was left out:"
        )
        others, offer = self._scope.left_out, "Other results that could fill them"
        sheet = Sheet(
            "paper", "About the paper's tables", caption, [], 0, [], [], others, advice, offer
        )
        return ReportSection(sheet.name, sheet.title, [sheet])

    def _section(self, table: Table) -> ReportSection:
        if table.commands and table.name in _NEED_TABLE_1:
            table = replace(table, commands=[*self.tables[0].commands, *table.commands])
        if table.name != "figure1":
            return ReportSection.of(table)
        draw = partial(
            figures.curves,
            table,
            x_label="Width of the sentence vector",
            title=departures(self._scope.condition),
            marked="fewer seeds or a smaller search than the paper's",
        )
        return replace(ReportSection.of(table, draw), folded=True)


def _was_run(table: Table, study: Study) -> bool:
    """Rows that show Table 1's runs again are no reason to put a table on the page."""
    repeated = {"table2": "BOE", "figure1": str(study.width), "table7": "Heuristic"}.get(table.name)
    return any(entry.measured and row.label != repeated for row, _, entry in table.entries())
