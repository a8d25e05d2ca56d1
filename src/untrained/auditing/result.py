"""What an audit returns, and the files that it writes."""

import base64
import json
import os
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.auditing import sheets, summary
from untrained.auditing.plots import PLOTS, plots_of
from untrained.auditing.probing import probing_sheets
from untrained.auditing.tables import Tables
from untrained.reporting import figures, markup
from untrained.reporting.folders import AUDIT
from untrained.reporting.section import PICTURES
from untrained.reporting.sheets import Sheet

FORMAT = 2  # 1 had one encoder, three tables, and always a verdict
_PACKAGES = r"% Needs \usepackage{booktabs,graphicx}"
_PICTURE_FILES = [f"{name}.{kind}" for name in PLOTS for kind in PICTURES]


def check_output(folder: Path) -> None:
    """Says before the work what `save` would say after it."""
    AUDIT.check(folder, ["index.html", "audit.json", "audit.tex", "audit.md", *_PICTURE_FILES])


class Audit(Tables):
    def __repr__(self) -> str:
        shown = [sheets.gain_sheets(self)[0], sheets.matched_sheet(self), sheets.pair_sheet(self)]
        shown += [*probing_sheets(self), sheets.cost_sheet(self)]
        parts = [self._as_text(sheet) for sheet in filter(None, shown)]
        paragraphs = [
            self._catching_up,
            ["Checks", *summary.findings(self)],
            summary.headline(self),
        ]
        return "\n\n".join(parts + ["\n".join(map(markup.wrapped, p)) for p in paragraphs if p])

    @staticmethod
    def _as_text(sheet: Sheet) -> str:
        """A terminal is narrow, so each of several models gets a table of its own."""
        tables = {sheet.title: sheet}
        if sheet.header[0] == "Model":
            narrow = replace(sheet, header=sheet.header[1:], labels=sheet.labels - 1)
            tables = {
                f"{sheet.title}: {block[0][0].value}": replace(
                    narrow, blocks=[[line[1:] for line in block]]
                )
                for block in sheet.blocks
            }
        grids = (f"{title}\n{markup.as_plain_text(own)}" for title, own in tables.items())
        return "\n".join(["\n\n".join(grids), *map(markup.wrapped, sheet.notes)])

    @property
    def _catching_up(self) -> list[str]:
        return [] if self.curve.empty else summary.catching_up(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes index.html, audit.json, audit.tex, audit.md and the plots. Returns the page."""
        plots = plots_of(self)
        images = {
            name: figures.render(partial(draw, self), PICTURES) for name, (_, draw) in plots.items()
        }
        main, *standardised = sheets.gain_sheets(self)
        others = [
            sheets.matched_sheet,
            sheets.pair_sheet,
            sheets.cost_sheet,
            sheets.curve_sheet,
            sheets.class_sheet,
        ]
        made = filter(None, (make(self) for make in others))
        tables = [main, *probing_sheets(self), *made, *standardised]
        appendix = [*sheets.score_sheets(self), sheets.about_sheet(self)]
        headline = [*summary.headline(self), *self._catching_up]
        texts = {
            "audit.json": json.dumps(self._as_json(), indent=1, allow_nan=False) + "\n",
            "audit.tex": "\n".join([_PACKAGES, *map(markup.as_latex, tables)]),
            "audit.md": self._as_markdown(
                headline, {name: title for name, (title, _) in plots.items()}, tables + appendix
            ),
            "index.html": markup.as_page(
                "auditing/page.html.jinja",
                audit=self,
                headline=headline,
                findings=summary.findings(self),
                plots=[
                    (plots[name][0], base64.b64encode(own["svg"]).decode())
                    for name, own in images.items()
                ],
                tables=tables + appendix,
            ),
        }
        files = {f"{name}.{kind}": own[kind] for name, own in images.items() for kind in PICTURES}
        files |= {name: text.encode() for name, text in texts.items()}
        AUDIT.write(Path(folder), files, optional=_PICTURE_FILES)
        return Path(folder, "index.html")

    def _as_markdown(self, headline: list[str], plots: dict[str, str], tables: list[Sheet]) -> str:
        opening = [f"{markup.markdown_text(line)}\n" for line in headline]
        checks = "".join(f"- {markup.markdown_text(line)}\n" for line in summary.findings(self))
        pictures = [f"![{title}]({name}.png)\n" for name, title in plots.items()]
        main, *rest = map(markup.as_markdown, tables)
        return "\n".join([*opening, checks, main, *pictures, *rest])

    def _as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "encoder": self.encoder,
            "about": self.about,
            "findings": [asdict(finding) for finding in self.findings],
            **{
                name: table.astype(object).where(table.notna(), None).to_dict("records")
                for name, table in vars(self).items()
                if isinstance(table, pd.DataFrame)
            },
        }
