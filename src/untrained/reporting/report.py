"""Writes a report: one page, and the files of each of its sections."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from untrained.errors import InputError
from untrained.reporting import markup
from untrained.reporting.folders import REPORT
from untrained.reporting.overview import settings_section, summary_section, what_was_run
from untrained.reporting.section import PICTURES, ReportSection
from untrained.reporting.sheets import provenance_sheet
from untrained.results.summary import SYNTHETIC


def write_report(
    folder: Path,
    results: pd.DataFrame,
    first: Sequence[ReportSection] = (),
    last: Sequence[ReportSection] = (),
    title: str = "",
    headlines: Sequence[str] = (),
    note: str = "",
) -> Path:
    """A summary of `results` between the `first` and `last` sections. Returns the page's path."""
    sections = [
        *first,
        summary_section(results),
        *last,
        settings_section(results, [*first, *last]),
        ReportSection("provenance", "Provenance", [provenance_sheet(results)]),
    ]
    names = ["tables", *(section.name.lower() for section in sections)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two parts of the report are called {taken[0]}. Rename your file.")
    page = markup.as_page(
        "reporting/page.html.jinja",
        title=title or "Results",
        what_was_run=what_was_run(results),
        warning=SYNTHETIC if (results["data"] == "demo").all() else "",
        headlines=list(filter(None, [note, *headlines])),
        sections=[section for section in sections if not section.hidden],
    )
    document = markup.latex_document(section.name for section in sections if section.tables)
    files = {"index.html": page.encode(), "tables.tex": document.encode()}
    for section in sections:
        files |= section.files(note)
    REPORT.write(folder, files, optional=[f"summary.{kind}" for kind in PICTURES])
    return folder / "index.html"
