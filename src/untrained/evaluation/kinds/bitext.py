"""Each first sentence takes the nearest of all second sentences as its translation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from untrained.evaluation.kinds.base import (
    BY_DISTANCE,
    FOUND,
    RANDOM_WEIGHTS,
    Answers,
    Kind,
    Resampling,
    found_texts,
    mean_of_rows,
)
from untrained.evaluation.rows import Rows
from untrained.evaluation.search import nearest, search_bytes
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features
from untrained.text import as_text


class Bitext(Kind):
    """The row's number is the class, and its prediction is its own part of the main metric."""

    title = "bitext"
    role = "bitext"
    baselines = (*BY_DISTANCE, "joined", *RANDOM_WEIGHTS)
    searches = True
    unit = "pairs"
    takes_blocks = True
    comparable = ("f1", "accuracy")
    row_metric = "accuracy"

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or "f1"

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        from sklearn.metrics import f1_score  # slow to import

        own, right = rows.as_filed("test"), np.arange(len(rows))
        chosen = nearest(features, features.first[own], features.second[own], 1)[1][:, 0]
        f1 = 100 * f1_score(right, chosen, labels=right, average=None, zero_division=0)
        each = {"f1": f1, "accuracy": 100.0 * (chosen == right)}
        names = self.main_metric, *each
        scores = Scores({n: (None, float(each[n].mean())) for n in names}, each[self.main_metric])
        scores.details[FOUND] = " ".join(map(str, chosen.tolist()))
        return scores

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        """A row that is right has at least 200 / (1 + n), and a guess at most 100 / n."""
        return 100.0 * (predictions > 100 / len(predictions))

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        return found_texts(details, self.task.splits["test"].columns[1])

    def right_answers(self) -> Answers:
        return [*map(as_text, self.task.splits["test"].columns[1])]

    def guess(self) -> Scores:
        """A row is right once in n, and its F1 is then 2 / (2 + the others that chose the same)."""
        from scipy.stats import binom

        n = len(self.task.splits["test"])
        others = np.arange(n)
        f1 = 100 / n * float(binom.pmf(others, n - 1, 1 / n) @ (2 / (2 + others)))
        expected = {"f1": f1, "accuracy": 100 / n}[self.main_metric]
        return Scores({self.main_metric: (None, expected)}, np.full(n, expected))

    def resampling(self) -> Resampling:
        return mean_of_rows(len(self.task.splits["test"]), self.task.test_groups)

    def working_bytes(self, rows: Rows, width: int) -> int:
        return search_bytes(len(rows), width)


KIND = Bitext
