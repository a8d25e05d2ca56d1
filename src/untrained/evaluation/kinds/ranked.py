"""What the kinds that rank documents for queries have in common."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from untrained.evaluation.fusion import Found, fused
from untrained.evaluation.kinds.base import (
    BY_DISTANCE,
    FOUND,
    Answers,
    Kind,
    Resampling,
    found_texts,
    mean_of_rows,
)
from untrained.evaluation.kinds.rank_metrics import FAMILIES, Query, RankMetric
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import DISTANCES, HAMMING, Features
from untrained.text import Sentence, as_text


class Ranked(Kind):
    """Scored by trec_eval. A query's own score is its prediction."""

    baselines = (*BY_DISTANCE, "bm25", "fused")  # random weights are slow here, and far behind
    unit = "queries"
    searches = True
    metrics: ClassVar[tuple[str, ...]]  # the usual main one first

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or self.metrics[0]

    @property
    def comparable(self) -> Sequence[str]:
        return [*self.metrics, *(f"{family}_at_K" for family in FAMILIES)]

    def can_compare(self, metric: str) -> bool:
        at_a_rank = re.fullmatch(r"(\w+)_at_[1-9][0-9]{0,3}", metric)
        return metric in self.metrics or bool(at_a_rank and at_a_rank[1] in FAMILIES)

    @property
    def document_count(self) -> int:
        return len(self.task.splits["documents"])

    def judged(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each query, the numbers of its judged documents, and their relevance."""
        judgements = self.task.splits["test"].judgements
        assert judgements is not None
        each = np.split(judgements, np.flatnonzero(np.diff(judgements[:, 0])) + 1)
        return [(own[:, 1], own[:, 2]) for own in each]

    @abstractmethod
    def found(self, rows: Rows, features: Features) -> list[Found]:
        """For each query, what one encoder ranks."""

    def fuse(self, rankings: Sequence[Found], matching: Sequence[Found]) -> Found:
        """One query's. `matching` is each ranking without what matches nothing."""
        return fused(matching, np.concatenate([numbers for numbers, _ in rankings]))

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        if not features.fused:
            return self.scores_of(self.found(rows, features))
        each = zip(*(self.found(rows, block) for block in features.blocks), strict=True)
        return self.scores_of(self.fuse(own, [*map(matches, own, features.blocks)]) for own in each)

    def scores_of(self, found: Iterable[Found]) -> Scores:
        from pytrec_eval import RelevanceEvaluator

        found = list(found)
        metrics = {name: RankMetric.named(name) for name in (self.main_metric, *self.metrics)}
        measures = {metric.in_trec_eval for metric in metrics.values()}
        by_query = RelevanceEvaluator(_for_trec(self.judged()), measures).evaluate(_for_trec(found))
        queries = [by_query[str(number)] for number in range(len(self.task.splits["test"]))]
        each = {
            name: 100 * metric.cut_off(np.array([own[metric.in_trec_eval] for own in queries]))
            for name, metric in metrics.items()
        }
        means = {name: (None, float(values.mean())) for name, values in each.items()}
        firsts = " ".join(str(_first(*own)) for own in found)
        return Scores({**means}, each[self.main_metric], details={FOUND: firsts})

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers | None:
        return found_texts(details, self.task.splits["documents"].columns[0])

    def right_answers(self) -> Answers:
        return [as_text(own[0]) if own else None for own in self.counterparts()]

    def counterparts(self) -> Sequence[Sequence[Sentence]]:
        """Each query's relevant documents, the most relevant first."""
        (texts,) = self.task.splits["documents"].columns
        return [
            [
                texts[numbers[place]]
                for place in np.argsort(-relevance, kind="stable")
                if relevance[place] > 0 and numbers[place] < len(texts)
            ]
            for numbers, relevance in self.judged()
        ]

    @abstractmethod
    def ranked_count(self, findable: np.ndarray) -> int:
        """How many documents a query ranks, given the judged ones that it can find."""

    def by_chance(self, documents: np.ndarray, relevance: np.ndarray) -> float:
        """A query's expected main metric, from 0 to 1, if its documents are ranked at random."""
        findable = relevance[documents < self.document_count]
        query = Query(self.ranked_count(findable), findable, relevance)
        return RankMetric.named(self.main_metric).by_chance(query)

    def guess(self) -> Scores:
        each = 100 * np.array([self.by_chance(*own) for own in self.judged()])
        return Scores({self.main_metric: (None, float(each.mean()))}, each)

    def resampling(self) -> Resampling:
        return mean_of_rows(len(self.task.splits["test"]), self.task.test_groups)


def matches(found: Found, features: Features) -> Found:
    """Without the documents that share nothing with the query, as when no term is in both."""
    numbers, similarities = found
    if features.similarity in (*DISTANCES, HAMMING):  # there 0 is a value like any other
        return found
    return numbers[similarities != 0], similarities[similarities != 0]


def _first(numbers: np.ndarray, similarities: np.ndarray) -> int:
    """As trec_eval ranks: in single precision, and of equal documents the last."""
    single = similarities.astype(np.float32)
    return int(numbers[single == single.max()].max()) if len(numbers) else -1


def _for_trec(queries: Iterable[Found]) -> dict[str, dict[str, Any]]:
    """trec_eval breaks ties by id, as text. Documents are numbered in the order of their ids."""
    return {
        str(query): dict(zip(map("{:09}".format, numbers.tolist()), values.tolist(), strict=True))
        for query, (numbers, values) in enumerate(queries)
    }
