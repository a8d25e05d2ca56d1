"""The batches of an encoder whose vectors depend on the other sentences in their batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from untrained.encoders.base import Allocate, BatchOrder, Encoder
from untrained.evaluation.rows import Rows
from untrained.raw_text import length_of
from untrained.tasks.sources import is_sentevals
from untrained.tasks.task import Task
from untrained.text import Sentence


@dataclass(eq=False)
class InBatches(Encoder):
    """Another encoder, which gets any task in just this order, to show what the order is worth."""

    encoder: Encoder
    order: BatchOrder

    @property
    def _width(self) -> int:
        return self.encoder.width

    @property
    def batch_order(self) -> BatchOrder:
        return self.order

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        self.encoder.prepare(training, everything)

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        return self.encoder.embed(sentences, allocate)


def is_sorted_by_length_alone(encoder: Encoder, task: Task) -> bool:
    """SentEval's batches are sorted by label too, which leaks it. Only its own tasks keep that."""
    keeps_labels = is_sentevals(task) or isinstance(encoder, InBatches)
    return encoder.batch_order == "sorted" and not keeps_labels


def batched_splits(encoder: Encoder, rows: Rows, seed: int) -> dict[str, np.ndarray]:
    """Each split's rows, in the order in which the encoder gets them."""
    order = encoder.batch_order
    if is_sorted_by_length_alone(encoder, rows.task):
        order, seed = "length", 0  # like the order that it stands for, it has no seed
    if order == "sorted":
        return rows.of
    generator = np.random.default_rng(seed)
    shuffled = {name: generator.permutation(split) for name, split in rows.of.items()}
    if order == "shuffled":
        return shuffled
    lengths = np.array([*map(length_of, rows.sentences)]).reshape(rows.columns, -1)
    return {name: split[np.lexsort(lengths[::-1, split])] for name, split in shuffled.items()}
