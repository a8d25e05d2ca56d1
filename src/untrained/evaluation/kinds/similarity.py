"""A score for each pair, compared with the cosine of its vectors. Nothing is trained."""

from statistics import fmean

import numpy as np
import torch

from untrained.evaluation.kinds.base import Kind, Resampling
from untrained.evaluation.kinds.correlations import correlations, pearson
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.probes.features import Features


def cosines(features: Features) -> np.ndarray:
    """The cosine of each pair, or 0 where a vector is zero."""
    from sklearn.preprocessing import normalize  # slow to import

    if features.sparse:
        unit = normalize(features.vectors)
        return np.asarray(
            unit[features.first].multiply(unit[features.second]).sum(1), float
        ).ravel()
    parts = []
    for rows in np.array_split(np.arange(len(features.first)), len(features.first) // 1024 + 1):
        u, v = (features.vectors[side] for side in features.sentences_of(rows))
        parts.append(((u * v).sum(1) / (u.norm(dim=1) * v.norm(dim=1))).nan_to_num(0, 0, 0))
    return torch.cat(parts).cpu().double().numpy()


class Similarity(Kind):
    title = "similarity"
    main_metric = "pearson"

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        """`pearson` is the mean over subsets, `_weighted` by size, `_pooled` over all pairs."""
        scores = Scores({}, rows.in_file_order(cosines(features)), self.task.tested_targets)
        subsets = self.resampling().strata
        for name in ("pearson", "spearman"):
            *each, pooled = correlations(scores, name, [*subsets, np.concatenate(subsets)])
            scores.metrics |= {
                name: (None, fmean(each)),
                f"{name}_weighted": (None, float(np.average(each, weights=[*map(len, subsets)]))),
                f"{name}_pooled": (None, pooled),
            }
        return scores

    def resampling(self) -> Resampling:
        ends = np.cumsum([len(split) for split in self.task.tested.values()])
        subsets = np.split(np.arange(ends[-1]), ends[:-1])
        return Resampling(pearson, self.task.tested_targets, subsets)


KIND = Similarity
