"""What training added to the base model."""

from collections.abc import Iterator
from typing import Any

from untrained.auditing.pairs import NO_VERDICT
from untrained.auditing.runs import ENCODER
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import Columns, sheet_of, tally_column, with_averages
from untrained.auditing.tables import Tables
from untrained.auditing.wording import TALLY, TALLY_NOTE, VERDICTS, over_tasks, points, signed, span
from untrained.reporting.sheets import Sheet, number


def _sentences(audit: Tables) -> Iterator[str]:
    for row in audit.main(audit.average).itertuples() if audit.about.get("base") else ():
        yield " ".join(_verdict(audit, row))


def _verdict(audit: Tables, row: Any) -> Iterator[str]:
    base, tasks = audit.about["base"]["name"], audit.main(audit.gains)
    tasks = tasks[tasks["encoder"] == row.encoder]
    if row.base_verdict == NO_VERDICT:
        yield f"There is no verdict on {row.encoder} against its base, {base}: {row.base_reason}."
        return
    counted = tasks.loc[tasks["base_verdict"] != NO_VERDICT, "task"]
    where = f"On average over {len(counted)} tasks" if len(counted) > 1 else f"On {counted.item()}"
    yield (
        f"{where}, {row.encoder} {VERDICTS[row.base_verdict]} its base, {base}: "
        f"{number(row.base_score + row.base_gain)} against {number(row.base_score)}, "
        f"a gain of {signed(row.base_gain)} ({span(row.base_low, row.base_high)})."
    )
    yield from over_tasks(row.base_low_over_tasks, row.base_high_over_tasks)
    for verdict in ("better", "worse") if len(counted) > 1 else ():
        if names := ", ".join(tasks.loc[tasks["base_verdict"] == verdict, "task"]):
            yield f"It is {verdict} on {names}."
    if runs := audit.about["encoders"][row.encoder]["runs"]:
        yield f"The intervals cover its {len(runs)} training runs and the test rows."
    else:
        yield "The intervals cover the test rows, for these weights alone."


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if not audit.about.get("base"):
        return
    own = audit.main(audit.scores)
    own = own[(own["model"] == ENCODER) & (own["run"] != "")]
    ranges = {
        where: f"{points(tests.min())} to {points(tests.max())}"
        for where, tests in own.groupby(["encoder", "task"])["test"]
    }
    columns: Columns = {
        "Task": lambda row: row.task,
        "Base": lambda row: number(row.base_score),
        "Encoder": lambda row: number(row.base_score + row.base_gain),
        **({"Its runs": lambda row: ranges.get((row.encoder, row.task), "")} if ranges else {}),
        "Gain": lambda row: signed(row.base_gain),
        "Interval": lambda row: span(row.base_low, row.base_high),
        **tally_column(audit.gains, "base_"),
        "Verdict": lambda row: row.base_verdict,
    }
    blocks = list(with_averages(audit, audit.about["protocol"]["standardise"]))
    rows = [row for block in blocks for row in block.itertuples() if row.base_reason]
    notes = [
        "Intervals are 95%, over test rows and training runs; those of tasks are Holm-corrected.",
        *([TALLY_NOTE] if TALLY in columns else []),
        *dict.fromkeys(f"No verdict on {row.task}: {row.base_reason}." for row in rows),
    ]
    caption = f"{audit.encoder} against {audit.about['base']['name']}, on the same test rows."
    yield sheet_of(audit, "base", "Gain over the base model", caption, blocks, columns, 1, notes)


SECTION = Section(sentences=_sentences, sheets=_sheets, reach="terminal")
