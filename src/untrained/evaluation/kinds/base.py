"""What a kind of task decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task

# From how often each row is drawn [draws, rows], predictions [runs, rows] and targets [rows],
# to scores [draws, runs].
Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Resampling:
    """How an interval computes the main metric again from `Scores.predictions`.

    A row here is whatever has a prediction: a tested row, a query or a clustering.
    """

    metric: Metric
    targets: np.ndarray  # [rows]
    strata: Sequence[np.ndarray]  # the score is their mean, so rows are drawn within each


@dataclass(frozen=True, eq=False)
class Kind(ABC):
    """A task under a protocol. Each module here names its subclass `KIND`."""

    title: ClassVar[str]  # as in "the average over the classification tasks"

    task: Task
    protocol: Protocol

    @property
    @abstractmethod
    def main_metric(self) -> str: ...

    @abstractmethod
    def score(self, rows: Rows, features: Features, seed: int) -> Scores: ...

    @abstractmethod
    def resampling(self) -> Resampling: ...

    def guess(self) -> Scores:
        """The main metric of guessing. With predictions, guessing is a baseline of its own."""
        return Scores({self.main_metric: (None, 0.0)})

    def check(self) -> None:  # noqa: B027
        """Refuses, before any work, a task that cannot be scored under the protocol."""

    def working_bytes(self, rows: Rows, width: int) -> int:
        """An upper estimate of the memory that scoring needs besides the features."""
        return 0
