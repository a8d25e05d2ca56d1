"""Each first sentence takes the nearest of all second sentences as its translation."""

import numpy as np

from untrained.evaluation.kinds.base import Kind, Resampling, mean_of_rows
from untrained.evaluation.rows import Rows
from untrained.evaluation.search import nearest, search_bytes
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features


class Bitext(Kind):
    """The row's number is the class, and the F1 of that class is the row's prediction."""

    title = "bitext"
    role = "bitext"
    searches = True
    main_metric = "f1"
    unit = "pairs"
    takes_blocks = True

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        from sklearn.metrics import f1_score  # slow to import

        own, right = rows.as_filed("test"), np.arange(len(rows))
        chosen = nearest(features, features.first[own], features.second[own], 1)[1][:, 0]
        each = 100 * f1_score(right, chosen, labels=right, average=None, zero_division=0)
        accuracy = 100 * float(np.mean(chosen == right))
        return Scores({"f1": (None, float(each.mean())), "accuracy": (None, accuracy)}, each)

    def guess(self) -> Scores:
        """A row is right once in n, and its F1 is then 2 / (2 + the others that chose the same)."""
        from scipy.stats import binom

        n = len(self.task.splits["test"])
        others = np.arange(n)
        f1 = 100 / n * float(binom.pmf(others, n - 1, 1 / n) @ (2 / (2 + others)))
        return Scores({"f1": (None, f1)}, np.full(n, f1))

    def resampling(self) -> Resampling:
        return mean_of_rows(len(self.task.splits["test"]), self.task.test_groups)

    def working_bytes(self, rows: Rows, width: int) -> int:
        return search_bytes(len(rows), width)


KIND = Bitext
