"""How far an average gain would move with another choice of tasks."""

import math
from collections.abc import Mapping

import numpy as np

from untrained.auditing.intervals import ALPHA, Gain
from untrained.auditing.pairs import Pair
from untrained.tasks.catalogue import ALL_ENTRIES

MANY = 5  # data sets; fewer say too little about the spread between them


def data_set_of(task: str) -> str:
    """XQuAD's languages share their questions, and SICK-R and SICK-E their sentences."""
    if task.removeprefix("demo/") in ALL_ENTRIES:
        return task.partition("-")[0]
    return "/".join(task.partition("@")[0].split("/")[:2]) if task.startswith("mteb/") else task


def by_choice_of_tasks(pairs: Mapping[str, Pair]) -> Gain | None:
    """The mean gain on the tasks that allow a verdict, as if their data sets were a sample.

    Its variance is the jackknife's: (G - 1) / G * sum((m_g - m)²), where m_g is the mean without
    data set g of G. It has G - 1 degrees of freedom.
    """
    gains = {task: pair.gain.points for task, pair in pairs.items() if not pair.doubts}
    sets, values = np.array([*map(data_set_of, gains)]), np.array([*gains.values()])
    if (count := len(set(sets))) < MANY:
        return None
    means = np.array([values[sets != one].mean() for one in np.unique(sets)])
    variance = float((count - 1) * means.var())
    return Gain(float(values.mean()), ((variance, count - 1),) if variance else ())


def widened(pairs: Mapping[str, Pair], alpha: float = ALPHA) -> tuple[float, float]:
    """The interval of their average over tasks too, or NaN where they are few.

    The spread between tasks cannot show what they all share, such as a lucky training run. So the
    distance to each end of the usual interval is added to it in squares.
    """
    if (gain := by_choice_of_tasks(pairs)) is None:
        return math.nan, math.nan
    reach = gain.interval(alpha)[1] - gain.points
    low, high = Pair.average([*pairs.values()]).interval(alpha)
    below, above = (math.hypot(reach, end - gain.points) for end in (low, high))
    return gain.points - below, gain.points + above
