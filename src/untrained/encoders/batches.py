"""Batches that need no padding, so that no sentence can affect another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator


def batches_of_one_length(lengths: Iterable[int], most_tokens: int) -> Iterator[list[int]]:
    """The row numbers of each batch. A sentence above `most_tokens` is a batch by itself."""
    by_length: dict[int, list[int]] = defaultdict(list)
    for row, length in enumerate(lengths):
        by_length[length].append(row)
    for length, rows in by_length.items():
        size = max(1, most_tokens // max(1, length))
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
