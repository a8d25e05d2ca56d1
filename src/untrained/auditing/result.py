"""What an audit returns, and the files that it writes."""

import base64
import json
import os
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.auditing import summary
from untrained.auditing.findings import Finding
from untrained.auditing.plot import gains_by_task
from untrained.io.files import write_files
from untrained.reporting import figures, markup

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Each table has its rows twice: with `standardised` false, and true."""

    encoder: str
    gains: pd.DataFrame  # a row for each task
    average: pd.DataFrame  # over the tasks
    scores: pd.DataFrame  # a row for each task, model and seed
    findings: list[Finding]
    about: dict[str, Any]

    def __repr__(self) -> str:
        return summary.as_text(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes index.html, audit.json, audit.tex, audit.md and the plot. Returns the page."""
        images = figures.render(partial(gains_by_task, self), ["png", "svg", "pdf"])
        gains, scores = summary.gain_sheets(self), summary.score_sheets(self)
        texts = {
            "audit.json": json.dumps(self._as_json(), indent=1, allow_nan=False) + "\n",
            "audit.tex": "\n".join(map(markup.as_latex, gains)),
            "audit.md": summary.as_markdown(self),
            "index.html": markup.as_page(
                "auditing/page.html.jinja",
                audit=self,
                headline=summary.headline(self),
                findings=summary.findings(self),
                plot=base64.b64encode(images["svg"]).decode(),
                gains=gains,
                scores=scores,
                legend=summary.LEGEND,
                about=summary.about_sheet(self),
            ),
        }
        files = {f"audit.{extension}": image for extension, image in images.items()}
        write_files(Path(folder), files | {name: text.encode() for name, text in texts.items()})
        return Path(folder, "index.html")

    def _as_json(self) -> dict[str, Any]:
        tables = {name: getattr(self, name) for name in ("gains", "average", "scores")}
        return {
            "format": FORMAT,
            "encoder": self.encoder,
            "about": self.about,
            "findings": [asdict(finding) for finding in self.findings],
            **{
                name: table.astype(object).where(table.notna(), None).to_dict("records")
                for name, table in tables.items()
            },
        }
