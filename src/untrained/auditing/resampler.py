"""One task's test rows, drawn again in the same way for every model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from untrained.auditing.intervals import Gain, Resampled, Term, bootstrap
from untrained.auditing.runs import Run
from untrained.io.files import digest
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


class Resampler:
    def __init__(self, task: Task, protocol: Protocol, runs: Iterable[Run]) -> None:
        from untrained.evaluation.kinds import kind_of  # a saved audit's pages need no torch

        self.task, self.kind = task, kind_of(task, protocol)
        self._way = way = self.kind.resampling()
        # Tasks with the same test sentences, such as SICK-R and SICK-E, get the same draws.
        self._seed = int(digest([split.columns for split in task.tested.values()]), 16)
        self.rows, self.units = len(way.targets) - way.added, way.unit_count
        own, guess = [run for run in runs if run.task == task.name], self.kind.guess()
        predictions = [run.predictions for run in own]
        if guess.predictions is not None:
            predictions.append(guess.predictions)
        shifts = bootstrap(way, np.array(predictions, float), self._seed)
        self._shifts = dict(zip(own, shifts.T, strict=False))
        self.guess = Resampled.constant(guess.main[1])
        if guess.predictions is not None:
            self.guess = replace(self.guess, shifts=shifts[:, -1:])
        self._unseen = _unseen(way.steps) if way.step else (0.0, max(1, self.units - 1))

    def __call__(self, runs: Sequence[Run]) -> Resampled:
        shifts = np.array([self._shifts[run] for run in runs]).T
        return Resampled(np.array([run.test for run in runs]), shifts, self._unseen)

    def doubts(self) -> list[str]:
        doubts = self.kind.doubts()
        if self.units < self._way.fewest_units:
            doubts.append(f"it has only {self.units} different {self.kind.unit}")
        return doubts

    def mean(self, values: np.ndarray) -> Gain:
        """The mean of a value for each tested row, with the uncertainty of the rows."""
        way = replace(self._way, metric=lambda counts, x, _: counts @ x.T / counts.sum(1)[:, None])
        own = Resampled(np.array([values.mean()]), bootstrap(way, values[None], self._seed))
        return Gain.between(own, Resampled.constant(0))

    def parts(
        self, sides: Sequence[np.ndarray], masks: Sequence[np.ndarray]
    ) -> Iterator[tuple[list[Resampled], list[str]]]:
        """For each mask of the rows: the mean there of each side's scores [runs, rows], and doubts.

        The draws are those of the whole task, so how many rows a mask gets varies too.
        """
        way, ends = self._way, np.cumsum([len(side) for side in sides])
        values = np.vstack([*sides, np.ones(self.rows)])  # the last line counts the rows
        masked = np.pad(np.vstack([values * mask for mask in masks]), [(0, 0), (0, way.added)])
        totals = replace(way, metric=lambda counts, x, _: len(way.strata) * counts @ x.T)
        drawn = masked.sum(1) + bootstrap(totals, masked, self._seed)
        for mask, sums in zip(masks, np.split(drawn, len(masks), 1), strict=True):
            sizes = np.bincount(way.units_of(np.flatnonzero(mask)))
            scores, unseen = values[:-1, mask].mean(1), _unseen(way.step * sizes / sizes.sum())
            shifts = sums[:, :-1] / np.maximum(sums[:, -1:], 1) - scores
            each = zip(np.split(scores, ends[:-1]), np.split(shifts, ends[:-1], 1), strict=True)
            doubts = [f"too few {self.kind.unit}"] if len(sizes) < way.fewest_units else []
            yield [Resampled(*own, unseen) for own in each], doubts


def _unseen(steps: np.ndarray) -> Term:
    """A few heavy units, such as a rare class in macro-F1, can make most of the variance.

    Kish's effective number counts them, and one more disagreement would be of their size.
    """
    effective = (steps**2).sum() ** 2 / (steps**4).sum()
    return (steps**2).sum() / effective, max(1, effective - 1)
