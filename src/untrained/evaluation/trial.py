"""One thing to score, its scores, and what turns the one into the other. None of it loads torch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from untrained.evaluation.budget import Budget
from untrained.evaluation.rows import Rows
from untrained.probes.protocol import Protocol
from untrained.settings import Settings
from untrained.tasks.task import Task

if TYPE_CHECKING:
    from untrained.encoders.base import Encoder


@dataclass(frozen=True, eq=False)
class Trial:
    encoder: "Encoder"
    task: Task
    protocol: Protocol
    seed: int  # the classifier's, and the budget's
    budget: Budget = Budget()  # noqa: RUF009


@dataclass
class Scores:
    """Each metric's dev and test value, the main metric first. All but `mse` are out of 100."""

    metrics: dict[str, tuple[float | None, float]] = field(default_factory=dict)
    predictions: np.ndarray | None = None  # for each tested row, in file order
    targets: np.ndarray | None = None
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # JSON values that are no scores
    coverage: float | None = None  # the share of tokens that have a word vector
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def main(self) -> tuple[float | None, float]:
        return next(iter(self.metrics.values()))


@dataclass(eq=False)
class Evaluator(Settings, ABC):
    """A value of `evaluator=`.

    One that `reads` only the task gets no features, and its cells depend on nothing else.
    """

    name: ClassVar[str]
    reads: ClassVar[Literal["features", "task"]] = "features"
    thread_safe: ClassVar[bool] = False  # whether it may score several trials at once

    def check(self, task: Task, protocol: Protocol, budget: Budget) -> None:
        """Refuses, before any work, what cannot be scored."""

    @abstractmethod
    def score(self, trial: Trial, rows: Rows, features: Any) -> Scores: ...
