"""A task's rows in SentEval's order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from untrained.probes.features import INFERENCE, PAIR, SINGLE, Features
from untrained.tasks.task import Task
from untrained.text import Sentence


@dataclass(frozen=True, eq=False)
class Batch:
    """Sentences that SentEval encodes in one call, and their places in `Rows.sentences`."""

    sentences: list[Sentence]
    places: np.ndarray


class Rows:
    """The splits, each sorted, laid end to end."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.orders = {name: task.order(split) for name, split in task.splits.items()}
        splits = [(task.splits[name], order) for name, order in self.orders.items()]
        self.targets = np.concatenate([split.targets[order] for split, order in splits])
        ends = np.cumsum([len(split) for split, _ in splits])
        self.of = dict(zip(task.splits, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        self.columns = len(splits[0][0].columns)
        # Every row's first sentence, then for pairs every row's second.
        self.sentences = [
            split.columns[column][row]
            for column in range(self.columns)
            for split, order in splits
            for row in order.tolist()
        ]

    def __len__(self) -> int:
        return len(self.targets)

    def features(self, vectors: Tensor, places: np.ndarray) -> Features:
        """`vectors[places]` must be the vectors of `sentences`."""
        pair = INFERENCE if self.task.rules.inference else PAIR
        parts = SINGLE if self.columns == 1 else pair
        return Features(vectors, places[: len(self)], places[-len(self) :], parts)

    def batches(self, size: int, of: dict[str, np.ndarray] | None = None) -> Iterator[Batch]:
        """SentEval's batches, as it calls for them. `of` gives the splits in another order."""
        columns = range(self.columns)
        for rows in (of or self.of).values():
            starts = range(0, len(rows), size)
            calls = [(column, start) for column in columns for start in starts]
            if self.task.rules.inference or self.task.kind == "similarity":
                calls.sort(key=lambda call: call[1])  # these alternate between the two columns
            for column, start in calls:
                places = rows[start : start + size] + column * len(self)
                yield Batch([self.sentences[place] for place in places], places)

    def in_file_order(self, values: np.ndarray, splits: list[str]) -> np.ndarray:
        """Undoes the sort, for a value for each row of `splits`."""
        ends = np.cumsum([len(self.of[name]) for name in splits])
        parts = zip(splits, np.split(values, ends[:-1]), strict=True)
        return np.concatenate([part[np.argsort(self.orders[name])] for name, part in parts])
