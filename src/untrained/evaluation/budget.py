"""How many of a task's labelled rows the classifier may use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.probes.cuts import strata_of
from untrained.settings import Count


@dataclass(frozen=True)
class Budget:
    """All training rows, or `train_size` of them, or `shots` of each class.

    A draw depends on the seed and the labels alone, so every encoder gets the same rows, and a
    larger draw holds each smaller one.
    """

    train_size: Count | None = None
    shots: Count | None = None

    def __post_init__(self) -> None:
        if self.train_size and self.shots:
            raise InputError("Give either train_size or shots, not both.")

    def __bool__(self) -> bool:
        return bool(self.train_size or self.shots)

    def added_to(self, protocol: dict[str, Any]) -> dict[str, Any]:
        """A protocol's identity under this budget, labelled as in `paper(nhid=50, shots=8)`."""
        for key, value in vars(self).items():
            if value:
                name, _, changes = protocol["name"].removesuffix(")").partition("(")
                changes = ", ".join(filter(None, [changes, f"{key}={value}"]))
                return {**protocol, "name": f"{name}({changes})", key: value}
        return protocol

    def draw(self, rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
        """Some of `rows`, ascending. Each class comes once first, and then by its share."""
        order = np.random.default_rng(seed).permutation(len(rows))
        rows, labels = rows[order], labels[order]
        if labels.ndim == 2 and self.shots:  # the first rows with each label, and with none
            marks = np.column_stack([labels, ~labels.any(1)])
            return np.sort(rows[(marks & (marks.cumsum(0) <= self.shots)).any(1)])
        labels = strata_of(labels)
        counts = np.bincount(labels)
        place = np.empty(len(rows), int)  # among the rows of its class
        place[np.argsort(labels, kind="stable")] = np.concatenate([*map(np.arange, counts)])
        if self.shots:
            return np.sort(rows[place < self.shots])
        return np.sort(rows[np.argsort(place / counts[labels], kind="stable")[: self.train_size]])
