"""Builds a report and writes its files."""

import base64
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from untrained.io.files import write_files
from untrained.reporting import figures, markup, paper, sheets
from untrained.reporting.comparison import compare, headline
from untrained.reporting.conditions import RULE, Scope
from untrained.reporting.published import CITATION
from untrained.reporting.study import Study
from untrained.reporting.tables import MEANINGS, Table
from untrained.results import tuning
from untrained.results.summary import SYNTHETIC, Summary, summarise
from untrained.results.table import as_csv
from untrained.tasks.catalogue import ENTRIES

_MOST_SUMMARY_ROWS = 40
_SUMMARY_FILES = "summary.png", "summary.svg"


class Report:
    """The paper's tables come from `scope`; the summary shows all `results`, in separate rows."""

    def __init__(
        self, results: pd.DataFrame, scope: Scope, note: str = "", dim: int | None = None
    ) -> None:
        self._results, self._scope, self._note = results, scope, note
        study = Study(scope, dim)
        self.tables = [define(study) for define in paper.TABLES]
        self.figure = paper.figure1(study)
        self.comparison = compare(self.tables)
        # Pooling over padding leaks labels, so those scores stay in Table 5.
        scored = tuning.matching(results, {"pool_padding": [None]})
        scored = scored[scored["evaluator"] != "padding"]
        self._summaries = list(summarise(scored, list(ENTRIES), _MOST_SUMMARY_ROWS))

    @property
    def headline(self) -> str:
        return SYNTHETIC if self._scope.synthetic else headline(self.comparison)

    @property
    def shortfalls(self) -> list[str]:
        everything = [*self.tables, self.figure]
        return [f"{table.title}: {table.shortfall}" for table in everything if table.shortfall]

    def write(self, folder: Path) -> Path:
        """Returns the page's path."""
        texts, images = self._texts(), self._images()
        texts["index.html"] = self._page(images)
        write_files(folder, {name: text.encode() for name, text in texts.items()} | images)
        for name in set(_SUMMARY_FILES) - images.keys():  # an earlier report's
            (folder / name).unlink(missing_ok=True)
        return folder / "index.html"

    def _sheet(self, table: Table) -> sheets.Sheet:
        return sheets.table_sheet(table, self.tables[0], self._scope.synthetic)

    def _settings(self) -> list[sheets.Sheet]:
        everything = [*self.tables, self.figure]
        listed = [sheets.settings_sheet(table, self._scope.synthetic) for table in everything]
        return [sheet for sheet in listed if sheet.blocks]

    def _texts(self) -> dict[str, str]:
        texts = {}
        for table in [*self.tables, self.figure]:
            sheet = self._sheet(table)
            texts[f"{table.name}.md"] = self._markdown([sheet])
            texts[f"{table.name}.csv"] = as_csv(_numbers(table, self._scope.synthetic))
        texts |= {f"{table.name}.tex": markup.as_latex(self._sheet(table)) for table in self.tables}
        summary = list(sheets.summary_sheets(self._summaries))
        return texts | {
            "tables.tex": markup.latex_document([*(t.name for t in self.tables), "summary"]),
            "summary.md": self._markdown(summary),
            "summary.tex": "\n".join(map(markup.as_latex, summary)),
            "summary.csv": as_csv(_summary_numbers(self._summaries)),
            "comparison.md": self._markdown([sheets.comparison_sheet(self.comparison)]),
            "comparison.csv": as_csv(self.comparison.round(4)),
            "settings.md": self._markdown(self._settings()),
        }

    def _markdown(self, parts: Iterable[sheets.Sheet]) -> str:
        note = [f"> {markup.markdown_text(self._note)}\n"] * bool(self._note)
        return "\n".join([*note, *map(markup.as_markdown, parts)])

    def _images(self) -> dict[str, bytes]:
        figure = partial(figures.scores_by_width, self.figure, self._scope.synthetic)
        plots = {"figure1": figures.render(figure, ["png", "svg", "pdf"])}
        if self._summaries:
            summary = partial(figures.scores_by_setting, self._summaries)
            plots["summary"] = figures.render(summary, ["png", "svg"])
        return {
            f"{name}.{extension}": content
            for name, files in plots.items()
            for extension, content in files.items()
        }

    def _page(self, images: dict[str, bytes]) -> str:
        everything = [*self.tables[:2], self.figure, *self.tables[2:]]  # the paper's order
        return markup.as_page(
            "reporting/page.html.jinja",
            headline=self.headline,
            note=self._note,
            scope=self._scope,
            rule=RULE,
            citation=CITATION,
            how_to_complete=markup.HOW_TO_COMPLETE,
            filled=[self._sheet(table) for table in everything if table.has_results],
            empty=[self._sheet(table) for table in everything if not table.has_results],
            summary=list(sheets.summary_sheets(self._summaries)),
            comparison=sheets.comparison_sheet(self.comparison),
            settings=self._settings(),
            provenance=sheets.provenance_sheet(self._results),
            plots={
                name.removesuffix(".svg"): base64.b64encode(content).decode()
                for name, content in images.items()
                if name.endswith(".svg")
            },
        )


def _numbers(table: Table, synthetic: bool) -> pd.DataFrame:
    """The paper's rows and columns as plain numbers; their deviations and marks follow."""
    lines = []
    for row in table.rows:
        entries = {sheets.shown_name(name, synthetic): row.entries[name] for name in table.columns}
        line = {"group": row.group, "row": row.label, "synthetic": synthetic}
        line |= {name: entry.mean for name, entry in entries.items()}
        line |= {f"{name} std": entry.std for name, entry in entries.items()}
        for name, entry in entries.items():
            marks = "; ".join(MEANINGS[symbol] for symbol in entry.symbols)
            line[f"{name} marks"] = "Missing" if entry.mean is None else marks
        lines.append(line)
    return pd.DataFrame(lines).round(4)


def _summary_numbers(summaries: Sequence[Summary]) -> pd.DataFrame:
    parts = [summary.numbers for summary in summaries]
    return pd.concat(parts).round(4) if parts else pd.DataFrame(columns=["task", "mean", "std"])
