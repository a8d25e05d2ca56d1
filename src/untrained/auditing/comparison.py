"""From runs to the gain over the best baseline, on each task and on average."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any

import pandas as pd

from untrained.auditing.intervals import ALPHA, Gain, Resampled, free_share, holm
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import KEPT_TABLE, NEW_TABLE, Evidence, Model, Models, best, merit
from untrained.results.store import unpack

NO_VERDICT, NO_DIFFERENCE = "no verdict", "not distinguishable"
TWINS = {NEW_TABLE: "random_weights", KEPT_TABLE: "random_weights_table_kept"}  # their columns
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Pair:
    """Two models on the same rows of one task, or averaged over tasks."""

    first: Resampled
    second: Resampled
    guess: Resampled
    one_draw: bool  # seeds give the second new weights, but not the first
    doubts: Sequence[str] = ()  # why there can be no verdict
    others: Sequence["Pair"] = field(default=(), repr=False)  # which the first must also beat

    @classmethod
    def average(cls, pairs: Sequence["Pair"]) -> "Pair":
        """Over those that allow a verdict, if any does."""
        pairs = [pair for pair in pairs if not pair.doubts] or pairs
        sides = ([getattr(pair, side) for pair in pairs] for side in ("first", "second", "guess"))
        first, second, guess = map(Resampled.average, sides)
        return cls(first, second, guess, any(pair.one_draw for pair in pairs), pairs[0].doubts)

    @property
    def gain(self) -> Gain:
        return Gain.between(self.first, self.second, self.one_draw)

    @property
    def p(self) -> float:
        """With no dev score to choose the second by, it is the best of `others` on test.

        To be better, the first must then beat them all. To be worse, it must lose by more than
        the luck of that choice explains.
        """
        if self.doubts:
            return 1.0
        if self.gain.points < 0:
            return min(1.0, self.gain.p * max(1, len(self.others)))
        return max(pair.gain.p if pair.gain.points > 0 else 1.0 for pair in [self, *self.others])

    def judged(self, p: float, alpha: float = ALPHA) -> Row:
        """The gain, its interval at `alpha`, and the verdict at the corrected `p`."""
        gain, doubts = self.gain, list(self.doubts)
        if doubts:
            low = high = p = math.nan
        else:
            low, high = gain.interval(alpha)
        if (
            p < ALPHA
            and gain.points > 0
            and Gain.between(self.first, self.guess).interval()[0] <= 0
        ):
            doubts.append("the encoder is not shown to beat guessing")
        direction = "better" if gain.points > 0 else "worse"
        verdict = NO_VERDICT if doubts else direction if p < ALPHA else NO_DIFFERENCE
        numbers = {"gain": gain.points, "low": low, "high": high, "p": p}
        return {**numbers, "verdict": verdict, "reason": "; ".join(doubts)}


@dataclass(frozen=True, eq=False)
class Case:
    """One encoder on one task, with or without standardised features."""

    evidence: Evidence
    on: Resampler
    standardised: bool

    @property
    def baselines(self) -> Models:
        return self.evidence.baselines(self.on.task.name, self.standardised)

    def against(self, model: Model, rivals: Sequence[Model] = ()) -> Pair:
        own = self.evidence.own(self.on.task.name, self.standardised)
        one_draw = model.redrawn and (len(own) == 1 or not own[0].model.redrawn)
        doubts = self.on.doubts()
        if len(self.evidence.seeds) == 1 and (model.redrawn or self.on.kind.uses_seed):
            doubts.append("one seed cannot show how much the scores vary")
        others = [] if own[0].dev is not None else [self.against(rival) for rival in rivals]
        sides = self.on(own), self.on(self.baselines[model]), self.on.guess
        return Pair(*sides, one_draw, doubts, others)

    def chosen(self, matched_only: bool, cases: Sequence["Case"]) -> Model | None:
        """The best baseline. SentEval's STS tasks, under its protocols, go by the other tasks."""
        finalists = self.evidence.finalists(self.on.task.name, self.standardised)
        models = {m: runs for m, runs in finalists.items() if m.matched or not matched_only}
        tuned = [case.baselines for case in cases if case.on.kind.has_classifier]
        follows = self.on.task.rules.alternates and not self.on.kind.has_classifier
        if follows and tuned and self.on.kind.protocol.uses_seed:
            return max(models, key=lambda m: fmean(merit(o[m]) for o in tuned), default=None)
        return best(models) if models else None


def compare(evidence: Evidence, tasks: Sequence[Resampler]) -> dict[str, list[Row]]:
    """The rows of the tables `gains`, `average` and `kinds`."""
    tables: dict[str, list[Row]] = {"gains": [], "average": [], "kinds": []}
    for standardised in sorted({run.standardised for run in evidence.runs}):
        cases = [Case(evidence, on, standardised) for on in tasks]
        heading = {"encoder": evidence.title, "standardised": standardised}
        rows, pairs, matched = zip(*(_task_row(case, cases) for case in cases), strict=True)
        for row, pair, near, (p, alpha) in zip(
            rows, pairs, matched, holm([pair.p for pair in pairs]), strict=True
        ):
            wide = pair.judged(p, alpha)
            corrected = {"holm_low": wide["low"], "holm_high": wide["high"]}
            tables["gains"].append(heading | row | _columns(pair, near, p) | corrected)
        groups = {"": list(range(len(cases)))}
        for index, row in enumerate(rows):
            groups.setdefault(row["kind"], []).append(index)
        for kind, places in groups.items():
            places = [place for place in places if not pairs[place].doubts] or places
            pair, near = Pair.average([pairs[i] for i in places]), [matched[i] for i in places]
            twins = {name: fmean(rows[i][name] for i in places) for name in TWINS.values()}
            row = _columns(pair, Pair.average(near) if all(near) else None, pair.p) | twins
            row["tasks"] = len(places)
            tables["kinds" if kind else "average"].append(
                heading | ({"kind": kind} if kind else {}) | row
            )
    return tables


def _task_row(case: Case, cases: Sequence[Case]) -> tuple[Row, Pair, Pair | None]:
    """What describes the task, the pair with the best baseline, and with the best matched one."""
    baseline, matched, on = case.chosen(False, cases), case.chosen(True, cases), case.on
    assert baseline
    row = {"task": on.task.name, "kind": on.kind.title, "metric": on.kind.main_metric}
    row |= {"rows": on.rows, "baseline": baseline.title}  # type: ignore[dict-item]
    tests = {m.title: fmean(run.test for run in runs) for m, runs in case.baselines.items()}
    more: Row = {"matched_baseline": matched and matched.title}
    more |= {column: tests.get(title, math.nan) for title, column in TWINS.items()}
    near = case.against(matched) if matched else None
    return row | more | _bits(case), case.against(baseline, [*case.baselines]), near


def _columns(pair: Pair, matched: Pair | None, p: float) -> Row:
    row = {"score": pair.first.mean, "baseline_score": pair.second.mean, **pair.judged(p)}
    free, *ends = free_share(pair.first, pair.second, pair.guess, pair.one_draw)
    row["free"], row["free_low"], row["free_high"] = (
        [math.nan] * 3 if pair.doubts else [free, *ends]
    )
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
            doubts = on.doubts()
            if len(first.seeds) == 1 and (
                on.kind.uses_seed or any(s[0].model.redrawn for s in sides)
            ):
                doubts.append("one seed cannot show how much the scores vary")
            own[on.task.name] = Pair(on(sides[0]), on(sides[1]), on.guess, False, doubts)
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
