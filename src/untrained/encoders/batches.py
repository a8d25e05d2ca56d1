"""Batches that need no padding, so that no sentence can affect another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator


def batches_of_one_length(
    lengths: Iterable[int], most: int | Callable[[int], int]
) -> Iterator[list[int]]:
    """The row numbers of each batch: of `most` tokens or one row, or of `most(length)` rows."""
    by_length: dict[int, list[int]] = defaultdict(list)
    for row, length in enumerate(lengths):
        by_length[length].append(row)
    for length, rows in by_length.items():
        size = most(length) if callable(most) else max(1, most // max(1, length))
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
