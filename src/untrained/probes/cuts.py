"""Divides rows into those that train and those that are held out, keeping each group whole."""

import warnings
from collections.abc import Sequence

import numpy as np

from untrained.errors import InputError
from untrained.numbering import as_they_appear

FOLD_SEED = 1111  # SentEval's for nested cross-validation, whatever the run's seed

Cut = tuple[np.ndarray, np.ndarray]  # the training rows, and the held-out rows


def folds(
    rows: np.ndarray,
    labels: np.ndarray | None,
    count: int,
    seed: int = FOLD_SEED,
    groups: np.ndarray | None = None,
) -> list[Cut]:
    """`count` folds, stratified where labels allow. Labels and groups are those of `rows`.

    A group's first row is given a fold as in SentEval, and its other rows follow.
    """
    from sklearn.model_selection import KFold, StratifiedKFold  # slow to import

    labels = None if labels is None else strata_of(labels)
    firsts, group_of = as_they_appear(rows if groups is None else groups)
    if len(firsts) < count:
        raise InputError(
            f"{count}-fold cross-validation needs {count} different texts, but has {len(firsts)}. "
            "Add rows, or lower protocol.kfold."
        )
    stratified = labels is not None and most_folds(labels, groups) >= count
    splitter = (StratifiedKFold if stratified else KFold)(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that a rare class misses some folds
        divided = list(splitter.split(firsts, None if labels is None else labels[firsts]))
    held_out = (np.isin(group_of, chosen) for _, chosen in divided)
    return [(rows[~held], rows[held]) for held in held_out]


def most_folds(labels: np.ndarray, groups: np.ndarray | None) -> int:
    """How many stratified folds are possible: the number of groups in the largest class."""
    counted = strata_of(labels)[slice(None) if groups is None else as_they_appear(groups)[0]]
    return int(np.unique(counted, return_counts=True)[1].max())


def strata_of(labels: np.ndarray) -> np.ndarray:
    """Each row's class; or for 0s and 1s [rows, labels], its rarest label, or that it has none."""
    if labels.ndim == 1:
        return labels
    by_rarity = np.argsort(labels.sum(0), kind="stable")
    return np.where(labels.any(1), by_rarity[labels[:, by_rarity].argmax(1)], labels.shape[1])


def hold_out(rows: np.ndarray, share: float, seed: int, groups: np.ndarray) -> Cut:
    """Shuffles the groups as SentEval shuffles rows, and holds out the first `share` of them."""
    firsts, group_of = as_they_appear(groups)
    if len(firsts) < 2:
        raise InputError("SentEval's classifier needs at least two different texts to train on.")
    ranks = np.argsort(np.random.RandomState(seed).permutation(len(firsts)))[group_of]
    shuffled = rows[np.argsort(ranks, kind="stable")]
    cut = np.count_nonzero(ranks < max(1, int(share * len(firsts))))
    return shuffled[cut:], shuffled[:cut]


def in_row_order(cuts: Sequence[Cut], values: Sequence[np.ndarray]) -> np.ndarray:
    """Joins the values of each cut's held-out rows."""
    return np.concatenate(values)[np.argsort(np.concatenate([held for _, held in cuts]))]


def places(cuts: Sequence[Cut]) -> list[np.ndarray]:
    """Where `in_row_order` puts each cut's values."""
    tested = np.sort(np.concatenate([held for _, held in cuts]))
    return [np.searchsorted(tested, held) for _, held in cuts]
