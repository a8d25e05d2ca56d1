"""From runs to the gain over the best baseline, on each task and on average."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import pandas as pd

from untrained.auditing.intervals import free_share, holm
from untrained.auditing.pairs import ONE_SEED, Case, Pair, Row
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import KEPT_TABLE, NEW_TABLE, Evidence, unfitted
from untrained.results.store import unpack

TWINS = {NEW_TABLE: "random_weights", KEPT_TABLE: "random_weights_table_kept"}  # their columns


@dataclass(frozen=True, eq=False)
class _Outcome:
    """Of one task."""

    about: Row
    pair: Pair  # with the best baseline
    matched: Pair | None  # with the best matched one


def compare(evidence: Evidence, tasks: Sequence[Resampler]) -> dict[str, list[Row]]:
    """The rows of the tables `gains`, `average` and `kinds`."""
    tables: dict[str, list[Row]] = {"gains": [], "average": [], "kinds": []}
    for standardised in sorted({run.standardised for run in evidence.runs}):
        cases = [Case(evidence, on, standardised) for on in tasks]
        heading = {"encoder": evidence.title, "standardised": standardised}
        outcomes = [_outcome(case, cases) for case in cases]
        tables["gains"] += [heading | row for row in _task_rows(outcomes)]
        tables["average"].append(heading | _average_row(outcomes))
        for kind in dict.fromkeys(outcome.about["kind"] for outcome in outcomes):
            own = [outcome for outcome in outcomes if outcome.about["kind"] == kind]
            tables["kinds"].append(heading | {"kind": kind} | _average_row(own))
    return tables


def _outcome(case: Case, cases: Sequence[Case]) -> _Outcome:
    overall, on = case.against_the_best(cases, matched=False), case.on
    assert overall
    matched, near = case.against_the_best(cases, matched=True) or (None, None)
    tests = {m.title: fmean(run.test for run in runs) for m, runs in case.baselines.items()}
    about = {
        **{"task": on.task.name, "kind": on.kind.title, "metric": on.kind.main_metric},
        **{"rows": on.rows, "baseline": overall[0].title},
        "matched_baseline": matched.title if matched else None,
        **{column: tests.get(title, math.nan) for title, column in TWINS.items()},
        **_bits(case),
        "cut": case.evidence.cut.get(on.task.name, math.nan),
    }
    return _Outcome(about, overall[1], near)


def _task_rows(outcomes: Sequence[_Outcome]) -> Iterator[Row]:
    for one, (p, alpha) in zip(outcomes, holm([one.pair.p for one in outcomes]), strict=True):
        corrected = dict(zip(("holm_low", "holm_high"), one.pair.interval(alpha), strict=True))
        yield one.about | _columns(one.pair, one.matched, p) | corrected


def _average_row(outcomes: Sequence[_Outcome]) -> Row:
    outcomes = [one for one in outcomes if not one.pair.doubts] or outcomes
    pair, matched = Pair.average([one.pair for one in outcomes]), [one.matched for one in outcomes]
    near = Pair.average([*filter(None, matched)]) if all(matched) else None
    twins = {name: fmean(one.about[name] for one in outcomes) for name in TWINS.values()}
    return _columns(pair, near, pair.p) | twins | {"tasks": len(outcomes)}


def _columns(pair: Pair, matched: Pair | None, p: float) -> Row:
    row = {"score": pair.first.mean, "baseline_score": pair.second.mean, **pair.judged(p)}
    free = math.nan, math.nan, math.nan
    if pair.guess and not pair.doubts:
        free = free_share(pair.first, pair.second, pair.guess, pair.one_draw)
    row |= zip(("free", "free_low", "free_high"), free, strict=True)
    near = {"score": matched.second.mean, **matched.judged(matched.p)} if matched else {}
    return row | {f"matched_{k}": near.get(k, math.nan) for k in ("score", "gain", "low", "high")}


def _bits(case: Case) -> Row:
    """Conditional probing (Hewitt et al., 2021): H(label | baseline) - H(label | both), per row."""
    task, values = case.on.task.name, [math.nan] * 3
    for joined in case.evidence.joined:
        if (joined.task, joined.standardised) == (task, case.standardised) and not case.on.doubts():
            alone = next(run for run in case.baselines[joined.model] if run.seed == joined.seed)
            assert alone.result and joined.result
            before, after = (unpack(one.details["bits"]) for one in (alone.result, joined.result))
            added = case.on.mean(before - after)
            values = [added.points, *added.interval()]
    return dict(zip(("bits", "bits_low", "bits_high"), values, strict=True))


def mark_changes(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Adds whether standardising the features changes each verdict."""
    changes = table.groupby(["encoder", *keys])["verdict"].transform("nunique") > 1
    return table.assign(verdict_changes=changes)


def between_encoders(
    evidences: Sequence[Evidence], tasks: Sequence[Resampler], standardised: bool
) -> Iterator[Row]:
    """Every two encoders on each task and on average, with all the tests corrected together."""
    rows: list[Row] = []
    pairs: list[Pair] = []
    for first, second in combinations(evidences, 2):
        own = {}
        for on in tasks:
            sides = [evidence.own(on.task.name, standardised) for evidence in (first, second)]
            doubts = [*on.doubts(), *dict.fromkeys(unfitted(*sides))]
            if len(first.seeds) == 1 and (
                on.kind.uses_seed or any(s[0].model.redrawn for s in sides)
            ):
                doubts.append(ONE_SEED)
            own[on.task.name] = Pair(on(sides[0]), on(sides[1]), doubts=doubts)
        if len(own) > 1:
            own[""] = Pair.average([*own.values()])
        pairs += own.values()
        rows += [{"encoder": first.title, "other": second.title, "task": t or None} for t in own]
    for row, pair, corrected in zip(rows, pairs, holm([pair.p for pair in pairs]), strict=True):
        yield (
            row
            | {"score": pair.first.mean, "other_score": pair.second.mean}
            | pair.judged(*corrected)
        )
