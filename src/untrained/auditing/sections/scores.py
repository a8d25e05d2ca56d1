"""Every model's score on every task."""

import math
from collections.abc import Iterator

from untrained.auditing.measured import Measured
from untrained.auditing.pairs import Record
from untrained.auditing.runs import BASE, ENCODER
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import views
from untrained.auditing.tables import Tables
from untrained.auditing.wording import shown
from untrained.reporting.sheets import Sheet, Text, entry_text
from untrained.results.caveats import FAILED_FIT
from untrained.results.entries import Entry, footnotes


def _rows(measured: Measured) -> Iterator[Record]:
    for evidence in measured.evidences:
        runs = [*evidence.runs_as("base"), *evidence.runs_as("score")]
        for run in sorted(runs, key=lambda run: run.model.title != ENCODER):
            yield {
                **{"encoder": evidence.title, "standardised": run.standardised, "task": run.task},
                **{"model": run.model.title, "run": run.training, "seed": run.seed},
                "dev": run.dev,
                "test": math.nan if FAILED_FIT in run.caveat else run.test,
                "caveat": run.caveat,
                "cell_id": run.cell_id,
            }


def _sheets(audit: Tables) -> Iterator[Sheet]:
    wanted = audit.gains[audit.gains["standardised"].isin(views(audit))]
    for (title, view), gains in wanted.groupby(["encoder", "standardised"], sort=False):
        scores = audit.scores.query("encoder == @title and standardised == @view")
        lines, every = {}, list[Entry]()
        for model, own in scores.assign(dim=0).groupby("model"):
            entries = {task: Entry.of(runs) for task, runs in own.groupby("task")}
            every += entries.values()
            lines[model] = [Text(shown(str(model)))] + [
                entry_text(entries.get(task, Entry()), best=best == model)
                for task, best in zip(gains["task"], gains["baseline"], strict=True)
            ]
        trained = [lines.pop(name) for name in (ENCODER, BASE) if name in lines]
        blocks = [trained, list(lines.values())]
        heading = "Every baseline, standardised" if view else "Every baseline"
        heading += f": {title}" if len(audit.titles) > 1 else ""
        caption = (
            f"For {title}: test scores ± the standard deviation over seeds or training runs. "
            "Bold: the baseline that it is compared with."
        )
        yield Sheet("scores", heading, caption, ["", *gains["task"]], 1, blocks, footnotes(every))


SECTION = Section(tables={"scores": _rows}, sheets=_sheets, reach="page")
