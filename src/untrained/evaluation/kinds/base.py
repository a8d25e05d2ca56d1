"""What a kind of task decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.numbering import as_they_appear
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.raw_text import Role
from untrained.tasks.task import Task
from untrained.text import Sentence, as_text

# From how often each row is drawn [draws, rows], predictions [runs, rows] and targets [rows],
# to scores [draws, runs]. Where a row has several values, they are a last dimension of both.
Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
Answers = Sequence[str | float | None]  # for each tested row
FOUND = "found"  # in the details of a search: what each row found first, by number, or -1

RANDOM_WEIGHTS = ("architecture", "architecture-with-table")
# The baselines wherever vectors are compared. Random layers only blur an average's distances.
BY_DISTANCE = ("boe", "tfidf", "sif", "ngrams")


@dataclass(frozen=True, eq=False)
class Resampling:
    """How an interval computes the main metric again from `Scores.predictions`.

    A row here is whatever has a prediction: a tested row, a query or a clustering.
    """

    metric: Metric
    targets: np.ndarray  # [rows]
    strata: Sequence[np.ndarray]  # the score is their mean, so rows are drawn within each
    units: np.ndarray | None = None  # [rows]; rows with one number are drawn together
    fewest_units: int = 30  # below this, an interval cannot be trusted
    step: float = 100.0  # the range of one row's own score
    weights: np.ndarray | None = None  # [rows]; their shares in the score, if these differ
    added: int = 0  # how many rows are not the task's own, such as clusterings

    @property
    def steps(self) -> np.ndarray:
        """How far each unit can move the score."""
        weights = np.ones(len(self.targets)) if self.weights is None else self.weights
        units = self.units_of(np.arange(len(weights)))
        return self.step * np.bincount(units, weights / weights.sum())

    def units_of(self, rows: np.ndarray) -> np.ndarray:
        """The rows' units, numbered from 0 as they first appear."""
        return as_they_appear(rows if self.units is None else self.units[rows])[1]

    @property
    def unit_count(self) -> int:
        return sum(int(self.units_of(rows).max()) + 1 for rows in self.strata)


def mean(counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return counts @ predictions.T / counts.sum(1, keepdims=True)


def mean_of_rows(count: int, groups: np.ndarray | None = None) -> Resampling:
    """For predictions that are the rows' own scores."""
    return Resampling(mean, np.zeros(count), [np.arange(count)], groups)


def found_texts(details: Mapping[str, Any], texts: Sequence[Sentence]) -> Answers | None:
    """None for a result that is older than that detail."""
    if FOUND not in details:
        return None
    return [as_text(texts[n]) if n >= 0 else "" for n in map(int, details[FOUND].split())]


@dataclass(frozen=True, eq=False)
class Kind(ABC):
    """A task under a protocol. Each module here has a `KIND` that makes one."""

    title: ClassVar[str]  # as in "the average over the classification tasks"
    has_classifier: ClassVar[bool] = False  # if not, it has no dev score and ignores the protocol
    # What an audit compares an encoder with. Weighted averages do not help a classifier.
    baselines: ClassVar[tuple[str, ...]] = (
        *("boe", "borep", "randlstm", "esn", "ngrams", "joined"),
        *RANDOM_WEIGHTS,
    )
    unit: ClassVar[str] = "test rows"  # what an interval draws again
    role: ClassVar[Role] = ""  # of its texts, which chooses a model's prompt
    searches: ClassVar[bool] = False
    compares_pairs: ClassVar[bool] = False

    task: Task
    protocol: Protocol
    budget: Budget

    @property
    @abstractmethod
    def main_metric(self) -> str: ...

    @property
    def comparable(self) -> Sequence[str]:
        """The metrics that `Rules.metric` can make the main one, with a guess and intervals."""
        return [self.main_metric]

    def can_compare(self, metric: str) -> bool:
        return metric in self.comparable

    @abstractmethod
    def score(self, rows: Rows, features: Features, seed: int) -> Scores: ...

    @abstractmethod
    def resampling(self) -> Resampling: ...

    def guess(self) -> Scores:
        """The main metric of guessing. With predictions, guessing is a baseline of its own."""
        return Scores({self.main_metric: (None, 0.0)})

    @property
    def row_metric(self) -> str:
        """What the mean of `row_scores` is."""
        return self.main_metric

    def row_scores(self, predictions: np.ndarray) -> np.ndarray | None:
        """Each tested row's own score, at most 100. None where a row has none."""
        return None

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        """What a result says for each tested row, as people read it. None if it does not tell."""
        return None

    def right_answers(self) -> Answers:
        targets, classes = self.task.tested_targets.tolist(), self.task.classes
        return [classes[number] for number in targets] if classes else targets

    def counterparts(self) -> Sequence[Sequence[Sentence]] | None:
        """For each tested row, the texts that its first is matched with, if there are any."""
        others = [row[1:] for row in self.task.tested_texts]
        return others if others[0] else None

    def check(self) -> None:
        """Refuses, before any work, a task that cannot be scored under the protocol and budget."""
        if self.budget:
            raise InputError(
                f"{self.task.name} trains nothing, so train_size and shots do not apply."
            )

    def doubts(self) -> list[str]:
        """Why a comparison of encoders on this task would prove nothing, if it would not."""
        return []

    @property
    def uses_own_similarity(self) -> bool:
        """Whether it follows the model's. The benchmarks of pairs are defined by the cosine."""
        return self.searches or (self.compares_pairs and self.task.rules.is_user_table)

    @property
    def cluster_count(self) -> int:
        """How many clusters it looks for, or 0."""
        return 0

    @property
    def takes_sparse(self) -> bool:
        """Whether `score` takes a SciPy CSR matrix as `features.vectors`."""
        return True

    @property
    def takes_blocks(self) -> bool:
        """Whether `score` takes a joined encoder's `features.blocks`, and not one matrix."""
        return False

    @property
    def uses_seed(self) -> bool:
        """Whether the same features can get another score with another seed."""
        return False

    def working_bytes(self, rows: Rows, width: int) -> int:
        """An upper estimate of the memory that scoring needs besides the features."""
        return 0
