"""Rows that share a number, such as the rows of one group."""

import numpy as np


def first_rows(groups: np.ndarray) -> np.ndarray:
    """For each row, the first row of its group."""
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[group_of]


def as_they_appear(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's first row, and each row's group, with groups numbered from 0 as they appear."""
    return np.unique(first_rows(groups), return_inverse=True)
