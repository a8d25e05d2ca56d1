"""Reciprocal rank fusion (Cormack et al. 2009), which has no weight to tune."""

from collections.abc import Sequence

import numpy as np

Found = tuple[np.ndarray, np.ndarray]  # one query's documents by number, and their similarities

_K = 60  # the paper's, and the default of mteb, ranx and Elasticsearch


def fused(rankings: Sequence[Found], candidates: np.ndarray) -> Found:
    """Orders the candidates, which include all that is ranked, by the sum of 1 / (60 + rank).

    Equal similarities share their mean rank. Ranks (1, 2) and (2, 1) have the same sum, and then
    the earlier ranking decides, so that the documents' ids do not.
    """
    from scipy.stats import rankdata  # slow to import

    numbers = np.unique(candidates)
    terms = np.zeros((len(numbers), len(rankings)))
    for column, (own, similarities) in zip(terms.T, rankings, strict=True):
        column[np.searchsorted(numbers, own)] = 1 / (_K + rankdata(-similarities))
    sums = terms.sum(1).round(12)  # equal sums may differ in their last bit
    # Places in that order, since trec_eval would take close sums for equal ones.
    _, places = np.unique(np.column_stack([sums, terms]), axis=0, return_inverse=True)
    return numbers, places.ravel().astype(float)
