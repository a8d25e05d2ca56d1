"""What an audit returns, and the files that it writes."""

import base64
import json
import os
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from untrained.auditing.sections import SECTIONS, checks
from untrained.auditing.tables import Tables
from untrained.io.outputs import check_writable
from untrained.reporting import figures, markup
from untrained.reporting.folders import AUDIT
from untrained.reporting.section import PICTURES
from untrained.reporting.sheets import Sheet
from untrained.results.summary import SYNTHETIC

FORMAT = 2  # 1 had one encoder, three tables, and always a verdict
_PACKAGES = r"% Needs \usepackage{booktabs,graphicx}"
_PLOTS = [plot for section in SECTIONS for plot in section.plots]
_PICTURE_FILES = [f"{plot.name}.{kind}" for plot in _PLOTS for kind in PICTURES]


def check_output(folder: Path) -> None:
    """Says before the work what `save` would say after it."""
    check_writable(folder)
    AUDIT.check(folder, ["index.html", "audit.json", "audit.tex", "audit.md", *_PICTURE_FILES])


class Audit(Tables):
    def __repr__(self) -> str:
        parts = [*map(self._as_text, self._sheets("terminal"))]
        paragraphs = [["Checks", *checks.messages(self)], self._headline()]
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

    def _sheets(self, *reaches: str) -> list[Sheet]:
        return [sheet for one in SECTIONS if one.reach in reaches for sheet in one.sheets(self)]

    def _headline(self) -> list[str]:
        lines = [line for section in SECTIONS for line in section.sentences(self)]
        return [SYNTHETIC, *lines] if self.about["synthetic"] else lines

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes index.html, audit.json, audit.tex, audit.md and the plots. Returns the page."""
        plots = [plot for plot in _PLOTS if plot.is_wanted(self)]
        images = {plot.name: figures.render(partial(plot.draw, self), PICTURES) for plot in plots}
        titles = {plot.name: plot.title for plot in plots}
        tables, appendix = self._sheets("terminal", "paper"), self._sheets("page")
        headline = self._headline()
        texts = {
            "audit.json": json.dumps(self._as_json(), indent=1, allow_nan=False) + "\n",
            "audit.tex": "\n".join([_PACKAGES, *map(markup.as_latex, tables)]),
            "audit.md": self._as_markdown(headline, titles, tables + appendix),
            "index.html": markup.as_page(
                "auditing/page.html.jinja",
                audit=self,
                headline=headline,
                findings=checks.messages(self),
                plots=[
                    (titles[name], base64.b64encode(own["svg"]).decode())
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
        found = "".join(f"- {markup.markdown_text(line)}\n" for line in checks.messages(self))
        pictures = [f"![{title}]({name}.png)\n" for name, title in plots.items()]
        main, *rest = map(markup.as_markdown, tables)
        return "\n".join([*opening, found, main, *pictures, *rest])

    def _as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "encoder": self.encoder,
            "about": self.about,
            "findings": [asdict(finding) for finding in self.findings],
            **{
                name: table.astype(object).where(table.notna(), None).to_dict("records")
                for name, table in self.tables.items()
            },
        }
