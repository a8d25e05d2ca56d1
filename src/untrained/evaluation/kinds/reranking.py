"""Each query ranks its own candidates."""

from dataclasses import replace

import numpy as np

from untrained.evaluation.fusion import Found
from untrained.evaluation.kinds.ranked import Ranked
from untrained.evaluation.kinds.similarity import similarities
from untrained.evaluation.rows import Rows
from untrained.probes.features import Features


class Reranking(Ranked):
    title = "reranking"
    metrics = ("map", "ndcg_at_10", "mrr_at_10")

    def found(self, rows: Rows, features: Features) -> list[Found]:
        queries, documents = (features.first[rows.as_filed(name)] for name in ("test", "documents"))
        candidates = [own[own < len(documents)] for own, _ in self.judged()]
        counts = [len(own) for own in candidates]
        pairs = replace(
            features, first=np.repeat(queries, counts), second=documents[np.concatenate(candidates)]
        )
        each = np.split(similarities(pairs), np.cumsum(counts)[:-1])
        return list(zip(candidates, each, strict=True))

    def ranked_count(self, findable: np.ndarray) -> int:
        return len(findable)


KIND = Reranking
