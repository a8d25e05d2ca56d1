"""A task's rows in SentEval's order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from untrained.tasks.task import Task
from untrained.text import Sentence

SENTEVAL_BATCH_SIZE = 128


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

    def batches(
        self, size: int = SENTEVAL_BATCH_SIZE, of: dict[str, np.ndarray] | None = None
    ) -> Iterator[Batch]:
        """SentEval's batches, as it calls for them. `of` gives the splits in another order."""
        columns = range(self.columns)
        for rows in (of or self.of).values():
            starts = range(0, len(rows), size)
            calls = [(column, start) for column in columns for start in starts]
            if self.task.rules.alternates:
                calls.sort(key=lambda call: call[1])
            for column, start in calls:
                places = rows[start : start + size] + column * len(self)
                yield Batch([self.sentences[place] for place in places], places)

    def as_filed(self, name: str) -> np.ndarray:
        """The numbers of a split's rows, in the file's order."""
        return self.of[name][np.argsort(self.orders[name])]

    def where(self, rows: np.ndarray) -> str:
        """Names the one of these rows that is first in the file, counting from 1."""
        name = next(name for name, own in self.of.items() if np.isin(own, rows).any())
        number = self.orders[name][np.isin(self.of[name], rows)].min() + 1
        return f"row {number:,}" + (f" of its {name} rows" if len(self.of) > 1 else "")

    def in_file_order(self, values: np.ndarray) -> np.ndarray:
        """Undoes the sort, for a value for each tested row."""
        ends = np.cumsum([len(split) for split in self.task.tested.values()])
        parts = zip(self.task.tested, np.split(values, ends[:-1]), strict=True)
        return np.concatenate([part[np.argsort(self.orders[name])] for name, part in parts])
