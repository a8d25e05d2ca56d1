"""The F1 of each class of a user's table, for the encoder and its best baseline."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from untrained.auditing.measured import Measured
from untrained.auditing.pairs import Record
from untrained.auditing.runs import Run
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import Columns, by_encoder, sheet_of
from untrained.auditing.tables import Tables
from untrained.auditing.wording import points
from untrained.reporting.sheets import Sheet


def _rows(measured: Measured) -> Iterator[Record]:
    for case in measured.every_case():
        own, other = _mean_f1(case.own), _mean_f1(case.baselines[case.best.model])
        for label in sorted({*own, *other}):
            where = {"encoder": case.evidence.title, "task": case.task, "class": label}
            yield where | {"f1": own.get(label), "baseline_f1": other.get(label)}


def _mean_f1(runs: Sequence[Run]) -> dict[str, float]:
    from untrained.evaluation.kinds.classes import CLASS_F1  # a saved audit needs no torch

    found: dict[str, list[float]] = {}
    for metric in (metric for run in runs if run.result for metric in run.result.metrics):
        if metric["name"].startswith(CLASS_F1):
            found.setdefault(metric["name"].removeprefix(CLASS_F1), []).append(metric["test"])
    return {label: fmean(values) for label, values in found.items()}


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if audit.classes.empty:
        return
    table = audit.classes.rename(columns={"class": "label"}).astype(
        {"f1": float, "baseline_f1": float}
    )
    columns: Columns = {
        "Task": lambda row: row.task,
        "Class": lambda row: row.label,
        "Encoder": lambda row: points(row.f1),
        "Best baseline": lambda row: points(row.baseline_f1),
    }
    caption = "Test F1 of each class, out of 100."
    yield sheet_of(audit, "classes", "F1 of each class", caption, by_encoder(table), columns, 2)


SECTION = Section(tables={"classes": _rows}, sheets=_sheets)
