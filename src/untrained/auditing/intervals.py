"""The uncertainty of a gain, over test rows and over seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import brentq
from scipy.stats import t as student

if TYPE_CHECKING:  # which spares a saved audit's pages the import of torch
    from untrained.evaluation.kinds.base import Resampling

ALPHA = 0.05
DRAWS = 2000
ENOUGH_SEEDS = 5
_COUNTS_AT_ONCE = 2**22
_SMALLEST_P = 1e-12

Term = tuple[float, float]  # a variance, and the degrees of freedom of its estimate
Share = tuple[float, float, float]  # from 0 to 1, then the ends of its interval


def bootstrap(resampling: "Resampling", predictions: np.ndarray, seed: int) -> np.ndarray:
    """Scores [draws, runs] on resampled rows, minus those on the rows as they are.

    The draws depend on `seed` and the rows alone, which pairs all runs on the same rows.
    """
    generator, shifts = np.random.default_rng(seed), np.zeros((DRAWS, len(predictions)))
    for rows in resampling.strata:
        own = predictions[:, rows], resampling.targets[rows]
        unit_of = resampling.units_of(rows)
        units = unit_of.max() + 1
        shifts -= resampling.metric(np.ones((1, len(rows))), *own)
        for part in np.array_split(shifts, min(DRAWS, 1 + DRAWS * len(rows) // _COUNTS_AT_ONCE)):
            drawn = generator.integers(units, size=(len(part), units))
            drawn += units * np.arange(len(part))[:, None]  # so that one count serves all draws
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) * 1.0
            part += resampling.metric(counts[:, unit_of], *own)
    return shifts / len(resampling.strata)


@dataclass(frozen=True, eq=False)
class Resampled:
    """One model's score under each seed, and how each draw of the test rows shifts it."""

    scores: np.ndarray  # [seeds]
    shifts: np.ndarray  # [draws, seeds]
    # A bootstrap cannot draw a disagreement that the rows happen to lack. So the variance of one
    # more is added (Agresti and Min, 2005), and its degrees of freedom are the rows'.
    unseen: Term = (0.0, math.inf)

    @classmethod
    def constant(cls, score: float) -> "Resampled":
        return cls(np.array([score]), np.zeros((DRAWS, 1)))

    @classmethod
    def weighted(cls, parts: Sequence["Resampled"], weights: Sequence[float]) -> "Resampled":
        """Seed by seed and draw by draw, so that what the parts share is not averaged away."""
        pairs = list(zip(weights, parts, strict=True))
        return cls(
            np.sum(np.broadcast_arrays(*(w * part.scores for w, part in pairs)), 0),
            np.sum(np.broadcast_arrays(*(w * part.shifts for w, part in pairs)), 0),
            (sum(w * w * part.unseen[0] for w, part in pairs), sum(p.unseen[1] for p in parts)),
        )

    @classmethod
    def average(cls, tasks: Sequence["Resampled"]) -> "Resampled":
        return cls.weighted(tasks, [1 / len(tasks)] * len(tasks))

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def seed_variance(self) -> float:
        """The variance between seeds, minus what their differing errors on these rows explain.

        The bootstrap already holds that part. With few seeds it is left in, since the difference
        would too often be 0 by chance.
        """
        if len(self.scores) == 1:
            return 0.0
        explained = (
            self.shifts.var(axis=1, ddof=1).mean() if len(self.scores) >= ENOUGH_SEEDS else 0
        )
        return max(0.0, float(self.scores.var(ddof=1) - explained))


@dataclass(frozen=True)
class Gain:
    """Its interval is points ± sqrt(sum of t² variance) over the terms, with Student's t."""

    points: float
    terms: tuple[Term, ...]

    @classmethod
    def between(cls, encoder: Resampled, baseline: Resampled, one_draw: bool = False) -> "Gain":
        """The terms are the bootstrap variance of the paired difference, and seed_variance / seeds.

        With `one_draw`, seeds give the baseline new weights but not the encoder, whose weights may
        be a lucky draw too. Its score is then given at least the variance of one baseline seed.

        With enough seeds the terms are pooled, with Satterthwaite's degrees of freedom. With fewer
        that interval is too narrow, so each term keeps its own t (Banerjee, 1961).
        """
        unseen, freedom = max(encoder.unseen, baseline.unseen)
        difference = encoder.shifts.mean(1) - baseline.shifts.mean(1)
        terms = [(float(difference.var(ddof=1)) * (1 + 1 / freedom) + unseen, freedom)]
        own_seeds, seeds = len(encoder.scores), len(baseline.scores)
        own, other = encoder.seed_variance / own_seeds, baseline.seed_variance
        if one_draw and own <= other:
            terms += [(other * (1 + 1 / seeds), seeds - 1)]
        else:
            terms += [(own, own_seeds - 1), (other / seeds, seeds - 1)]
        terms = [term for term in terms if term[0] > 0]
        gain = cls(round(encoder.mean - baseline.mean, 9), tuple(terms))
        if any(1 < count < ENOUGH_SEEDS for count in (own_seeds, seeds)) or not terms:
            return gain
        variance, roughness = sum(v for v, _ in terms), sum(v * v / f for v, f in terms)
        return replace(
            gain, terms=((variance, variance**2 / roughness if roughness else math.inf),)
        )

    def _reach(self, alpha: float) -> float:
        return math.sqrt(sum(student.isf(alpha / 2, f) ** 2 * v for v, f in self.terms))

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        return self.points - self._reach(alpha), self.points + self._reach(alpha)

    @property
    def p(self) -> float:
        """Two-sided, for no true difference: the alpha at which the interval ends at 0."""
        size = abs(self.points)
        if not size or not self.terms:
            return float(not size)
        if len(self.terms) == 1:
            return float(2 * student.sf(size / math.sqrt(self.terms[0][0]), self.terms[0][1]))
        if self._reach(_SMALLEST_P) < size:
            return _SMALLEST_P
        if self._reach(1) >= size:  # both are 0 but for rounding
            return 1.0
        log_p = brentq(lambda log: self._reach(math.exp(log)) - size, math.log(_SMALLEST_P), 0)
        return math.exp(log_p)


def free_share(encoder: Resampled, baseline: Resampled, guess: Resampled, one_draw: bool) -> Share:
    """f = (baseline - guess) / (encoder - guess) within 0 to 1, and its 95% interval.

    The interval is Fieller's: the shares f at which f encoder + (1 - f) guess cannot be told from
    the baseline. All three are NaN for an encoder that does not beat the guess.
    """
    if (lead := encoder.mean - guess.mean) <= 1e-9:
        return math.nan, math.nan, math.nan
    kept = [min(1.0, max(0.0, (baseline.mean - guess.mean) / lead))]
    for share in np.linspace(0, 1, 101).tolist():
        mixed = Resampled.weighted([encoder, guess], [share, 1 - share])
        if Gain.between(mixed, baseline, one_draw).p >= ALPHA:
            kept += [max(0, share - 0.005), min(1, share + 0.005)]  # half a step each way
    return kept[0], min(kept), max(kept)


def mean_share(shares: Sequence[Share]) -> Share:
    """The mean over tasks, each within 0 to 1, so that a baseline's win offsets no other task.

    Where the encoder does not beat the guess, training has added nothing, and all is free. Each
    end of the interval adds up the tasks' distances to theirs in squares (Zou and Donner, 2008).
    """
    if np.isnan(shares).all():
        return math.nan, math.nan, math.nan
    share, low, high = np.nan_to_num(np.array(shares), nan=1.0).T
    below, above = (float(np.linalg.norm(end - share)) / len(share) for end in (low, high))
    return float(share.mean()), float(share.mean()) - below, float(share.mean()) + above


def holm(p_values: Sequence[float]) -> list[tuple[float, float]]:
    """Each test's corrected p, and the alpha at which its interval agrees with that verdict.

    The k-th smallest of m values is tested at ALPHA / (m - k + 1). Once one fails, so do the
    rest, and they keep its alpha.
    """
    corrected, highest, alpha = {}, 0.0, ALPHA
    for rank, index in enumerate(np.argsort(p_values, kind="stable").tolist()):
        remaining = len(p_values) - rank
        alpha = ALPHA / remaining if highest < ALPHA else alpha
        highest = max(highest, min(1.0, remaining * p_values[index]))
        corrected[index] = highest, alpha
    return [corrected[index] for index in range(len(p_values))]
