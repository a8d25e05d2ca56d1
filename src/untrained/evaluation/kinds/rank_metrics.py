"""The metrics of a ranking: their names in trec_eval, and what a random order scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Query(NamedTuple):
    documents: int  # how many it ranks
    findable: np.ndarray  # the relevance of the judged ones among them
    judged: np.ndarray  # the same, with those that it cannot find

    @property
    def hits(self) -> int:
        return int(np.count_nonzero(self.findable))


def _ndcg(query: Query, ranks: np.ndarray, cut: int) -> float:
    best = np.sort(query.judged)[::-1][:cut]
    ideal = best @ (1 / np.log2(np.arange(len(best)) + 2))
    return query.findable.sum() / query.documents * np.sum(1 / np.log2(ranks + 1)) / ideal


def _average_precision(query: Query, ranks: np.ndarray, cut: int) -> float:
    """With r of n relevant, one at rank k has the precision (1 + (k-1) (r-1)/(n-1)) / k."""
    n, r = query.documents, query.hits
    precisions = (1 + (ranks - 1) * (r - 1) / max(n - 1, 1)) / ranks
    return precisions.sum() * r / n / np.count_nonzero(query.judged)


def _found(query: Query, ranks: np.ndarray) -> float:
    return len(ranks) * query.hits / query.documents


def _first_hit(query: Query, ranks: np.ndarray) -> np.ndarray:
    """For each rank, the chance that the first relevant document stands there."""
    none_yet = np.cumprod(np.maximum(0, 1 - query.hits / (query.documents - ranks + 1)))
    return -np.diff(none_yet, prepend=1)


FAMILIES: dict[str, tuple[str, Callable[[Query, np.ndarray, int], float]]] = {
    "ndcg": ("ndcg_cut_{}", _ndcg),
    "map": ("map_cut_{}", _average_precision),
    "recall": ("recall_{}", lambda q, ranks, cut: _found(q, ranks) / np.count_nonzero(q.judged)),
    "precision": ("P_{}", lambda q, ranks, cut: _found(q, ranks) / cut),
    "mrr": ("recip_rank", lambda q, ranks, cut: np.sum(_first_hit(q, ranks) / ranks)),
    "hit_rate": ("success_{}", lambda q, ranks, cut: np.sum(_first_hit(q, ranks))),
}


class RankMetric(NamedTuple):
    family: str
    cut: int  # 0 for `map`, which has none

    @classmethod
    def named(cls, name: str) -> "RankMetric":
        """As in `ndcg_at_10`."""
        family, _, cut = name.partition("_at_")
        return cls(family, int(cut or 0))

    @property
    def in_trec_eval(self) -> str:
        return FAMILIES[self.family][0].format(self.cut) if self.cut else self.family

    def cut_off(self, values: np.ndarray) -> np.ndarray:
        """trec_eval has no cut for the reciprocal rank."""
        return values * (values * (self.cut + 0.5) > 1) if self.family == "mrr" else values

    def by_chance(self, query: Query) -> float:
        """The expected value, from 0 to 1."""
        if not query.hits:
            return 0.0
        cut = self.cut or query.documents
        ranks = np.arange(min(cut, query.documents)) + 1
        return float(FAMILIES[self.family][1](query, ranks, cut))
