"""A score for each pair, compared with the similarity of its vectors. Nothing is trained."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import torch

from untrained.evaluation.kinds.base import BY_DISTANCE, RANDOM_WEIGHTS, Answers, Kind, Resampling
from untrained.evaluation.kinds.correlations import agreement, correlations, pearson, spearman
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import DISTANCES, Features

_METRICS = {"pearson": pearson, "spearman": spearman}


def similarities(features: Features) -> np.ndarray:
    """Of each pair, by the features' own measure."""
    if power := DISTANCES.get(features.similarity):
        return -distances(features, power)
    return dot_products(features) if features.similarity == "dot" else cosines(features)


def cosines(features: Features) -> np.ndarray:
    """The cosine of each pair, or 0 where a vector is zero."""
    from sklearn.preprocessing import normalize  # slow to import

    if features.sparse:
        return dot_products(replace(features, vectors=normalize(features.vectors)))
    parts = [(u * v).sum(1) / (u.norm(dim=1) * v.norm(dim=1)) for u, v in _some_pairs(features)]
    return torch.cat(parts).nan_to_num(0, 0, 0).cpu().double().numpy()


def dot_products(features: Features) -> np.ndarray:
    if features.sparse:
        u, v = features.vectors[features.first], features.vectors[features.second]
        return np.asarray(u.multiply(v).sum(1), float).ravel()
    return torch.cat([(u * v).sum(1) for u, v in _some_pairs(features)]).cpu().double().numpy()


def distances(features: Features, power: int) -> np.ndarray:
    """Manhattan's for the power 1, and Euclid's for 2."""
    if features.sparse:
        apart: Any = features.vectors[features.first] - features.vectors[features.second]
        return np.asarray(abs(apart).power(power).sum(1), np.float64).ravel() ** (1 / power)
    return (
        torch.cat([(u - v).norm(power, 1) for u, v in _some_pairs(features)]).cpu().double().numpy()
    )


def _some_pairs(features: Features) -> Iterator[list[torch.Tensor]]:
    for rows in np.array_split(np.arange(len(features.first)), len(features.first) // 1024 + 1):
        yield [features.vectors[side] for side in features.sentences_of(rows)]


class Similarity(Kind):
    title = "similarity"
    role = "similarity"
    baselines = (*BY_DISTANCE, "joined", *RANDOM_WEIGHTS)
    compares_pairs = True
    unit = "pairs"
    comparable = (*_METRICS,)

    @property
    def main_metric(self) -> str:
        return self.task.rules.metric or "pearson"

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        """`pearson` is the mean over subsets, `_weighted` by size, `_pooled` over all pairs."""
        scores = Scores({}, rows.in_file_order(similarities(features)), self.task.tested_targets)
        subsets = self.resampling().strata
        for name in dict.fromkeys([self.main_metric, *_METRICS]):
            each = correlations(scores, name, subsets)
            scores.metrics[name] = None, fmean(each)
            if len(subsets) > 1:
                weighted = float(np.average(each, weights=[*map(len, subsets)]))
                scores.metrics[f"{name}_weighted"] = None, weighted
                (pooled,) = correlations(scores, name, [np.concatenate(subsets)])
                scores.metrics[f"{name}_pooled"] = None, pooled
        return scores

    def row_scores(self, predictions: np.ndarray) -> np.ndarray | None:
        way = self.resampling()
        return agreement(predictions, way.targets, self.main_metric, way.strata)

    def answers(self, predictions: np.ndarray, details: Mapping[str, Any]) -> Answers:
        return predictions.tolist()

    def resampling(self) -> Resampling:
        ends = np.cumsum([len(split) for split in self.task.tested.values()])
        subsets = np.split(np.arange(ends[-1]), ends[:-1])
        return Resampling(
            _METRICS[self.main_metric], self.task.tested_targets, subsets, self.task.test_groups
        )


KIND = Similarity
