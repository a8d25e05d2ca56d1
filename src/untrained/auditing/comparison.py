"""From runs to the gain over the best baseline, on each task and on average."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from untrained.auditing.intervals import holm, mean_share
from untrained.auditing.measured import Measured
from untrained.auditing.outcomes import outcomes
from untrained.auditing.over_tasks import widened
from untrained.auditing.pairs import TRAITS, Case, Pair, Record
from untrained.auditing.runs import KEPT_TABLE, NEW_TABLE
from untrained.results.store import unpack

TWINS = {NEW_TABLE: "random_weights", KEPT_TABLE: "random_weights_table_kept"}  # their columns


def gains(measured: Measured) -> Iterator[Record]:
    return _in_each_view(measured, _task_rows)


def average(measured: Measured) -> Iterator[Record]:
    return _in_each_view(measured, lambda cases: [_average_row(cases)])


def kinds(measured: Measured) -> Iterator[Record]:
    return _in_each_view(measured, _kind_rows)


def _in_each_view(
    measured: Measured, rows_of: Callable[[Sequence[Case]], list[Record]]
) -> Iterator[Record]:
    """With and without standardised features, and whether that changes each verdict."""
    for evidence in measured.evidences:
        views = {view: rows_of(measured.cases(evidence, view)) for view in measured.views}
        for view, rows in views.items():
            for row, *twins in zip(rows, *views.values(), strict=True):
                changes = any(twin["verdict"] != row["verdict"] for twin in twins)
                heading = {"encoder": evidence.title, "standardised": view}
                yield heading | row | {"verdict_changes": changes}


def _task_rows(cases: Sequence[Case]) -> list[Record]:
    rows = []
    corrections = holm([case.best.pair.p for case in cases])
    for_the_base = holm([case.base.p if case.base else 1.0 for case in cases])
    for case, (p, alpha), corrected_base in zip(cases, corrections, for_the_base, strict=True):
        kind, rivals = case.resampler.kind, case.best_by_trait
        row: Record = {"task": case.task, "kind": kind.title, "metric": kind.main_metric}
        row |= {"rows": case.resampler.rows, "baseline": case.best.model.title}
        row |= {f"{name}_baseline": one and one.model.title for name, one in rivals.items()}
        row |= _twins([case]) | _bits(case) | {"cut": case.evidence.cut.get(case.task, math.nan)}
        row |= outcomes(case, case.baselines[case.best.model])
        row |= outcomes(case, case.runs("base"), "base_")
        corrected = dict(
            zip(("holm_low", "holm_high"), case.best.pair.interval(alpha), strict=True)
        )
        rows.append(row | _columns([case], p) | corrected | _base(case.base, corrected_base))
    return rows


def _kind_rows(cases: Sequence[Case]) -> list[Record]:
    by_kind: dict[str, list[Case]] = {}
    for case in cases:
        by_kind.setdefault(case.resampler.kind.title, []).append(case)
    return [{"kind": kind} | _average_row(own) for kind, own in by_kind.items()]


def _average_row(cases: Sequence[Case]) -> Record:
    bases = {case.task: case.base for case in cases if case.base}
    cases = [case for case in cases if not case.best.pair.doubts] or cases
    row = _columns(cases) | _twins(cases) | {"tasks": len(cases)}
    for prefix, pairs in {
        "": {case.task: case.best.pair for case in cases},
        "base_": bases,
    }.items():
        ends = f"{prefix}low_over_tasks", f"{prefix}high_over_tasks"
        row |= zip(ends, widened(pairs), strict=True)
    return row | _base(Pair.average([*bases.values()]) if bases else None)


def _base(pair: Pair | None, corrected: tuple[float, float] | None = None) -> Record:
    """On a task, the interval is Holm-corrected like the verdict."""
    found = {"score": pair.second.mean, **pair.judged(*corrected or [pair.p])} if pair else {}
    numbers = {f"base_{k}": found.get(k, math.nan) for k in ("score", "gain", "low", "high")}
    return numbers | {f"base_{k}": found.get(k) for k in ("verdict", "reason")}


def _columns(cases: Sequence[Case], corrected_p: float | None = None) -> Record:
    """Of one task, or of the average over several."""
    pair = Pair.average([case.best.pair for case in cases])
    row: Record = {"score": pair.first.mean, "baseline_score": pair.second.mean}
    row |= pair.judged(pair.p if corrected_p is None else corrected_p)
    row["guess"] = fmean(case.resampler.guess.mean for case in cases)
    free = mean_share([case.free for case in cases if case.free])
    row |= zip(("free", "free_low", "free_high"), free, strict=True)
    for name in TRAITS:
        rivals, near = [case.best_by_trait[name] for case in cases], {}
        if all(rivals):
            pair = Pair.average([rival.pair for rival in rivals if rival])
            near = {"score": pair.second.mean, **pair.judged(pair.p)}
        row |= {f"{name}_{k}": near.get(k, math.nan) for k in ("score", "gain", "low", "high")}
    return row


def _twins(cases: Sequence[Case]) -> Record:
    def score(case: Case, title: str) -> float:
        runs = next((runs for model, runs in case.baselines.items() if model.title == title), None)
        return fmean(run.test for run in runs) if runs else math.nan

    return {column: fmean(score(case, title) for case in cases) for title, column in TWINS.items()}


def _bits(case: Case) -> Record:
    """Conditional probing (Hewitt et al., 2021): H(label | baseline) - H(label | both), per row."""
    values = [math.nan] * 3
    for joined in () if case.resampler.doubts() else case.runs("joined"):
        alone = next(run for run in case.baselines[joined.model] if run.seed == joined.seed)
        assert alone.result and joined.result
        before, after = (unpack(one.details["bits"]) for one in (alone.result, joined.result))
        added = case.resampler.mean(before - after)
        values = [added.points, *added.interval()]
    return dict(zip(("bits", "bits_low", "bits_high"), values, strict=True))
