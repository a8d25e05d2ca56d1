"""The verdict: the gain over the best baseline, on each task and on average."""

import math
from collections.abc import Iterator

from untrained.auditing import comparison
from untrained.auditing.pairs import NO_VERDICT
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import Columns, sheet_of, tally_column, views, with_averages
from untrained.auditing.tables import Tables
from untrained.auditing.wording import (
    TALLY,
    TALLY_NOTE,
    VERDICTS,
    over_tasks,
    percent,
    points,
    share,
    short_names,
    shown,
    signed,
    span,
)
from untrained.reporting.sheets import Sheet, Text, number

_CHANGES = "†"
_LEGEND = (
    "Test scores out of 100. The baseline is the best on dev, or on test where a task has no dev "
    "score. Intervals are 95%, over test rows and {draws}; those of tasks are Holm-corrected. "
    "Free is the share of the encoder's lead over guessing that the baseline has too."
)
_TWINS = (
    "New table, Kept table: the encoder's architecture with random weights, and its embedding "
    "table drawn again or kept; one seed, unless it led the matched baselines."
)
_CUT = (
    "Cut: the share of the texts that are longer than the encoder reads. For a hub model, "
    "encoder.max_length sets that limit."
)
_TWIN_HEADERS = dict(zip(comparison.TWINS.values(), ("New table", "Kept table"), strict=True))


def _sentences(audit: Tables) -> Iterator[str]:
    for title in audit.titles:
        yield " ".join([*_verdict(audit, title), *_cut(audit, title)])


def in_brief(audit: Tables) -> str:
    """For the top of a page with too many models for a verdict on each."""
    short, each = short_names(audit.titles), []
    for row in audit.main(audit.average).itertuples():
        free = "" if math.isnan(row.free) else f" ({row.free:.0%} free)"
        gain = NO_VERDICT if row.verdict == NO_VERDICT else signed(row.gain) + free
        each.append(f"{short[str(row.encoder)]}, {gain}")
    return f"Gain over the best untrained baseline: {'; '.join(each)}."


def _verdict(audit: Tables, title: str) -> list[str]:
    gains, average = (table[table["encoder"] == title] for table in (audit.gains, audit.average))
    (row,), tasks = audit.main(average).itertuples(), audit.main(gains)
    counted = tasks["task"] if row.tasks == len(tasks) else tasks.loc[tasks["low"].notna(), "task"]
    where = f"On average over {row.tasks} tasks" if row.tasks > 1 else f"On {counted.iloc[0]}"
    scores = f"{number(row.score)} against {number(row.baseline_score)}"
    if row.verdict == NO_VERDICT:
        return [
            f"{where}, {title} scores {scores} for the best untrained baseline.",
            f"There is no verdict: {row.reason}.",
        ]
    sentences = [
        f"{where}, {title} {VERDICTS[row.verdict]} the best untrained baseline: {scores}, "
        f"a gain of {signed(row.gain)} ({span(row.low, row.high)})."
    ]
    sentences += over_tasks(row.low_over_tasks, row.high_over_tasks)
    if row.free < 1 and row.free_high - row.free_low < 1:
        sentences.append(
            f"{'On the average task, the' if row.tasks > 1 else 'The'} baseline gets {share(row)} "
            "of the way from guessing to the encoder's score: that much is free."
        )
    if abs(row.matched_gain - row.gain) >= 0.05:
        has_twin = tasks[[*_TWIN_HEADERS]].notna().any(axis=None)
        shared = "word vectors or architecture" if has_twin else "word vectors"
        sentences.append(
            f"Over the baselines that have its {shared}, it gains "
            f"{signed(row.matched_gain)} ({span(row.matched_low, row.matched_high)})."
        )
    changed = [*tasks.loc[tasks["verdict_changes"], "task"]]
    if len(tasks) > 1 and row.verdict_changes:
        changed.append("the average")
    if changed:
        sentences.append(f"Standardising each feature changes the verdict on {', '.join(changed)}.")
    return sentences


def _cut(audit: Tables, title: str) -> list[str]:
    tasks = audit.main(audit.gains).query("encoder == @title and cut >= 0.01")
    shares = ", ".join(f"{percent(row.cut)} of {row.task}" for row in tasks.itertuples())
    return [f"Some texts are longer than it reads, and were cut: {shares}."] if shares else []


def _main_sheet(audit: Tables) -> Iterator[Sheet]:
    yield _sheet(audit, "Gain over the best baseline", audit.about["protocol"]["standardise"])


def _standardised_sheet(audit: Tables) -> Iterator[Sheet]:
    if len(views(audit)) > 1:
        yield _sheet(audit, "The same with standardised features", view=True)


def _sheet(audit: Tables, title: str, view: bool) -> Sheet:
    twins = {name: h for name, h in _TWIN_HEADERS.items() if audit.gains[name].notna().any()}
    is_cut = (audit.gains["cut"] > 0).any()
    columns: Columns = {
        "Task": lambda row: row.task,
        "Best baseline": lambda row: shown(row.baseline),
        "Its score": lambda row: number(row.baseline_score),
        **{h: lambda row, name=name: points(getattr(row, name)) for name, h in twins.items()},
        "Encoder": lambda row: number(row.score),
        **({"Cut": lambda row: percent(row.cut)} if is_cut else {}),
        "Gain": lambda row: signed(row.gain),
        "Interval": lambda row: span(row.low, row.high),
        **tally_column(audit.gains),
        "Free": share,
        "Verdict": lambda row: Text(row.verdict, marks=_CHANGES if row.verdict_changes else ""),
    }
    blocks = list(with_averages(audit, view))
    has_runs = any(own["runs"] for own in audit.about["encoders"].values())
    legend = _LEGEND.format(draws="training runs or seeds" if has_runs else "seeds")
    notes = [legend, *([_TWINS] if twins else []), *([_CUT] if is_cut else [])]
    notes += [TALLY_NOTE] if TALLY in columns else []
    if any(block["verdict_changes"].any() for block in blocks):
        notes.append(f"{_CHANGES} Standardising each feature changes this verdict.")
    reasons = {(row.task, row.reason): 0 for b in blocks for row in b.itertuples() if row.reason}
    notes += [f"No verdict on {task}: {reason}." for task, reason in reasons]
    protocol = audit.about["protocol"]
    used = protocol["name"] + ("" if view == protocol["standardise"] else ", standardised")
    caption = f"{audit.encoder} against untrained baselines (protocol: {used})."
    name = "audit-standardised" if view else "audit"
    return sheet_of(audit, name, title, caption, blocks, columns, 2, notes)


SECTION = Section(
    tables={"gains": comparison.gains, "average": comparison.average, "kinds": comparison.kinds},
    sentences=_sentences,
    sheets=_main_sheet,
    reach="terminal",
)
STANDARDISED = Section(sheets=_standardised_sheet)
