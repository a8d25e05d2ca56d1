"""Two models side by side: the gain, its interval and the verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from untrained.auditing.intervals import ALPHA, Gain, Resampled, Share, free_share
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import Evidence, Model, Models, Role, Run, best, by_model, unfitted

NO_VERDICT, NO_DIFFERENCE = "no verdict", "not distinguishable"
ONE_SEED = "one seed cannot show how much the scores vary"
TRAITS = ("matched", "lexical")  # of baselines, each with the columns of its own best
_LEAST_COVERAGE = 0.1
Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Pair:
    """On the same rows of one task, or averaged over tasks.

    With no dev score, the second is the best baseline on test. To be better, the first must then
    beat all the `others` too. To be worse, it must lose by more than the luck of that choice
    explains, so the upper end of the interval is corrected for the number of `choices`.
    """

    first: Resampled
    second: Resampled
    guess: Resampled | None = None  # which the first must beat to be called better
    one_draw: bool = False  # seeds give the second new weights, but not the first
    doubts: Sequence[str] = ()  # why there can be no verdict
    others: Sequence["Pair"] = field(default=(), repr=False)
    choices: int = 1

    @classmethod
    def average(cls, pairs: Sequence["Pair"]) -> "Pair":
        """Over those that allow a verdict, if any does."""
        pairs = [pair for pair in pairs if not pair.doubts] or pairs
        if len(pairs) == 1:
            return pairs[0]
        guesses = [pair.guess for pair in pairs if pair.guess]
        return cls(
            Resampled.average([pair.first for pair in pairs]),
            Resampled.average([pair.second for pair in pairs]),
            Resampled.average(guesses) if guesses else None,
            any(pair.one_draw for pair in pairs),
            pairs[0].doubts,
            choices=math.prod(pair.choices for pair in pairs),
        )

    @property
    def gain(self) -> Gain:
        return Gain.between(self.first, self.second, self.one_draw)

    @property
    def p(self) -> float:
        if self.doubts:
            return 1.0
        if self.gain.points < 0:
            return min(1.0, self.gain.p * self.choices)
        return max(pair.gain.p if pair.gain.points > 0 else 1.0 for pair in [self, *self.others])

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        if self.doubts:
            return math.nan, math.nan
        low = min(pair.gain.interval(alpha)[0] for pair in [self, *self.others])
        high = self.gain.interval(alpha / self.choices)[1]
        limit = max(100.0, abs(self.gain.points))  # two seeds can give far wider ones
        return max(low, -limit), min(high, limit)

    def judged(self, p: float, alpha: float = ALPHA) -> Record:
        """The gain, its interval at `alpha`, and the verdict at the corrected `p`."""
        points, doubts = self.gain.points, list(self.doubts)
        low, high = self.interval(alpha)
        numbers = {"gain": points, "low": low, "high": high, "p": math.nan if doubts else p}
        verdict = NO_DIFFERENCE if p >= ALPHA else "better" if points > 0 else "worse"
        if verdict == "better" and self.guess and Pair(self.first, self.guess).interval()[0] <= 0:
            doubts.append("the encoder is not shown to beat guessing")
        return {
            **numbers,
            "verdict": NO_VERDICT if doubts else verdict,
            "reason": "; ".join(doubts),
        }


class Rival(NamedTuple):
    model: Model
    pair: Pair  # of the encoder and this baseline


@dataclass(frozen=True, eq=False)
class Case:
    """One encoder on one task, with or without standardised features."""

    evidence: Evidence
    resampler: Resampler
    standardised: bool

    @property
    def task(self) -> str:
        return self.resampler.task.name

    def runs(self, role: Role) -> list[Run]:
        return self.evidence.runs_on(self.task, self.standardised, role)

    @cached_property
    def own(self) -> list[Run]:
        return self.evidence.own(self.task, self.standardised)

    @cached_property
    def baselines(self) -> Models:
        return self.evidence.baselines(self.task, self.standardised)

    @cached_property
    def finalists(self) -> Models:
        return self.evidence.finalists(self.task, self.standardised)

    def beside(self, other: Sequence[Run]) -> Pair:
        """The encoder and any other model."""
        resampled = self.resampler
        doubts = [*resampled.doubts(), *dict.fromkeys(unfitted(self.own, other))]
        if any(len(side) == 1 and side[0].needs_seeds for side in (self.own, other)):
            doubts.append(ONE_SEED)
        return Pair(resampled(self.own), resampled(other), doubts=doubts)

    def against(self, model: Model) -> Pair:
        """The encoder and one of its baselines."""
        resampled, other = self.resampler, self.baselines[model]
        one_draw = model.varies_by_run and (
            len(self.own) == 1 or not self.own[0].model.varies_by_run
        )
        doubts = [*resampled.doubts(), *unfitted(self.own, other)]
        if len(self.evidence.seeds) == 1 and (model.varies_by_run or resampled.kind.uses_seed):
            doubts.append(ONE_SEED)
        coverages = [runs[0].result.coverage for runs in self.baselines.values() if runs[0].result]
        if coverages and all(own is not None and own < _LEAST_COVERAGE for own in coverages):
            doubts.append("the baselines' word vectors know almost none of its words")
        return Pair(resampled(self.own), resampled(other), resampled.guess, one_draw, doubts)

    @cached_property
    def base(self) -> Pair | None:
        """The encoder and the base model, if there is one."""
        runs = by_model(self.runs("base"))
        return self.beside(*runs.values()) if runs else None

    @cached_property
    def free(self) -> Share | None:
        """None where the task allows no verdict."""
        pair = self.best.pair
        if pair.doubts:
            return None
        return free_share(pair.first, pair.second, self.resampler.guess, pair.one_draw)

    @cached_property
    def best(self) -> Rival:
        return self._best_among([*self.baselines])

    @cached_property
    def best_by_trait(self) -> dict[str, Rival | None]:
        """Among the baselines of each of `TRAITS`, if there are any."""
        return {trait: self._best_with(trait) for trait in TRAITS}

    def _best_with(self, trait: str) -> Rival | None:
        models = [model for model in self.baselines if getattr(model, trait)]
        return self._best_among(models) if self.finalists.keys() & models else None

    def _best_among(self, models: Sequence[Model]) -> Rival:
        chosen = best({model: runs for model, runs in self.finalists.items() if model in models})
        pair = self.against(chosen)
        if self.own[0].dev is not None:
            return Rival(chosen, pair)
        others = [self.against(model) for model in models if model != chosen]
        choices = sum(map(self._stands_for, self._as_good_as(chosen, models)))
        return Rival(chosen, replace(pair, others=others, choices=choices))

    def _as_good_as(self, chosen: Model, models: Sequence[Model]) -> list[Model]:
        """Those that other test rows could have put first, among them `chosen` itself."""
        scores = {model: self.resampler(self.baselines[model]) for model in models}
        return [model for model in models if Gain.between(scores[chosen], scores[model]).p >= ALPHA]

    def _stands_for(self, model: Model) -> int:
        """A combination's parts were the best on test too, so it counts for each alternative."""
        return math.prod(
            len(self._as_good_as(part, [*filter(part.vies_with, self.baselines)]))
            for part in model.parts
        )
