"""The uncertainty of a gain, over test rows and over seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from untrained.evaluation.kinds.base import Resampling

ALPHA = 0.05
DRAWS = 2000
_COUNTS_AT_ONCE = 2**22


def bootstrap(resampling: Resampling, predictions: np.ndarray, seed: int) -> np.ndarray:
    """Scores [draws, runs] on resampled rows, less those on the rows as they are.

    A score is the mean over `groups`, so rows are drawn within each. The draws depend on `seed`
    and the groups' sizes alone, which pairs all runs on the same rows.
    """
    metric, targets, groups = resampling.metric, resampling.targets, resampling.strata
    generator, shifts = np.random.default_rng(seed), np.zeros((DRAWS, len(predictions)))
    for rows in groups:
        own, size = (predictions[:, rows], targets[rows]), len(rows)
        shifts -= metric(np.ones((1, size)), *own)
        for part in np.array_split(shifts, min(DRAWS, 1 + DRAWS * size // _COUNTS_AT_ONCE)):
            drawn = generator.integers(size, size=(len(part), size))
            counts = np.array([np.bincount(one, minlength=size) for one in drawn], float)
            part += metric(counts, *own)
    return shifts / len(groups)


@dataclass(frozen=True, eq=False)
class Resampled:
    """One encoder's score under each seed, and how each draw of the test rows shifts it."""

    scores: np.ndarray  # [seeds]
    shifts: np.ndarray  # [draws, seeds]

    @classmethod
    def average(cls, tasks: Sequence["Resampled"]) -> "Resampled":
        """Seed by seed and draw by draw, so that what tasks have in common is not averaged away."""
        return cls(np.mean([t.scores for t in tasks], 0), np.mean([t.shifts for t in tasks], 0))

    @property
    def seed_variance(self) -> float:
        """The variance between seeds, less what their differing errors on these rows explain.

        The rows' bootstrap already holds that part, and it must not count twice.
        """
        explained = self.shifts.var(axis=1, ddof=1).mean()
        return max(0.0, float(self.scores.var(ddof=1) - explained))


@dataclass(frozen=True)
class Gain:
    points: float
    error: float  # the standard error
    freedom: float  # the degrees of freedom of Student's t

    @classmethod
    def between(cls, encoder: Resampled, baseline: Resampled, one_draw: bool) -> "Gain":
        """error² = the bootstrap variance of the paired difference + sum of seed_variance / seeds

        Few seeds give a rough variance, which Satterthwaite's degrees of freedom allow for.
        Weights that are `one_draw`, perhaps a lucky one, are taken to vary at least as one seed of
        the baseline does, and so is an encoder with a single seed.
        """
        difference = encoder.shifts.mean(1) - baseline.shifts.mean(1)
        own_seeds, seeds = len(encoder.scores), len(baseline.scores)
        own = encoder.seed_variance / own_seeds if own_seeds > 1 else 0.0
        if own_seeds > 1 and (not one_draw or own > baseline.seed_variance):
            terms = [(own, own_seeds - 1), (baseline.seed_variance / seeds, seeds - 1)]
        else:
            terms = [(baseline.seed_variance * (1 + 1 / seeds), seeds - 1)]
        variance = float(difference.var(ddof=1)) + sum(term for term, _ in terms)
        roughness = sum(term**2 / freedom for term, freedom in terms)
        points = round(float(encoder.scores.mean() - baseline.scores.mean()), 9)
        return cls(points, math.sqrt(variance), variance**2 / roughness if roughness else math.inf)

    @property
    def p(self) -> float:
        """Two-sided, for no true difference."""
        if not self.error:
            return float(self.points == 0)
        return float(2 * student.sf(abs(self.points) / self.error, self.freedom))

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        reach = float(student.isf(alpha / 2, self.freedom)) * self.error
        return self.points - reach, self.points + reach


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
