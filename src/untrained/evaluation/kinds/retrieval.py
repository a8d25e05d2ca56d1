"""Each query searches the whole corpus."""

from collections.abc import Sequence

import numpy as np

from untrained.evaluation.fusion import Found
from untrained.evaluation.kinds.rank_metrics import RankMetric
from untrained.evaluation.kinds.ranked import Ranked, matches
from untrained.evaluation.rows import Rows
from untrained.evaluation.search import nearest, search_bytes
from untrained.probes.features import Features

_DEPTH = 100


class Retrieval(Ranked):
    title = "retrieval"
    metrics = ("ndcg_at_10", "recall_at_10", "recall_at_100", "mrr_at_10")
    takes_blocks = True

    def found(self, rows: Rows, features: Features) -> list[Found]:
        queries, documents = (features.first[rows.as_filed(name)] for name in ("test", "documents"))
        barred = self._barred()
        depth = self._depth + max(map(len, barred))
        # Backwards, since of equal documents trec_eval puts the one with the last id first.
        similarities, places = nearest(features, queries, documents[::-1], depth)
        numbers = len(documents) - 1 - places
        allowed = np.array([~np.isin(*own) for own in zip(numbers, barred, strict=True)])
        each = zip(numbers, similarities, allowed, strict=True)
        found = [(own[kept], values[kept]) for own, values, kept in each]
        # Published scores count what matches nothing, in the ids' order.
        return [matches(own, features) for own in found] if self.task.rules.is_user_table else found

    def fuse(self, rankings: Sequence[Found], matching: Sequence[Found]) -> Found:
        """Of each encoder's best hundred, as in MTEB."""
        best = [(numbers[: self._depth], values[: self._depth]) for numbers, values in matching]
        return super().fuse(best, best)

    def _barred(self) -> list[list[int]]:
        """For each query, the numbers of the documents that it may not find."""
        barred = [[number] for number in self.task.splits["test"].targets.tolist()]
        others = self.task.splits["documents"].judgements
        for query, document in () if others is None else others.tolist():
            barred[query].append(document)
        return barred

    @property
    def _depth(self) -> int:
        return max(_DEPTH, RankMetric.named(self.main_metric).cut)

    def ranked_count(self, findable: np.ndarray) -> int:
        return self.document_count

    def working_bytes(self, rows: Rows, width: int) -> int:
        queries = len(rows.of["test"])
        return search_bytes(queries, width) + 200 * self._depth * queries


KIND = Retrieval
