"""What a back end is asked to train, and the parts of SentEval's recipe that all of them share."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from untrained.errors import InputError, unknown
from untrained.probes.cuts import FOLD_SEED, Cut, folds
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.progress import Advance

BINS = 5  # a relatedness score is predicted as a distribution over 1..5
NO_ROWS = np.empty(0, np.int64)

Metric = Literal["accuracy", "macro_f1"]
OwnMetric = Callable[[np.ndarray, np.ndarray], float]  # of predictions and targets, from 0 to 1


@dataclass(frozen=True, eq=False)
class Fit:
    """Models that see the same batches and differ only in their penalty."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray
    penalties: tuple[float, ...]
    held_out: bool = False  # dev was cut from train by the fit's first permutation


@dataclass(eq=False)
class Trained:
    """One model's best dev score so far, and at the end its test predictions."""

    dev: float = -1.0
    misses: int = 0
    predictions: np.ndarray = field(default_factory=lambda: NO_ROWS)

    def improves_to(self, score: float) -> bool:
        """Records a round's dev score. As in SentEval, the count of misses never resets."""
        if score > self.dev:
            self.dev = score
            return True
        self.misses += 1
        return False


@dataclass(eq=False)
class Problem:
    """All that the fits of one task have in common. With no `classes`, targets are scores.

    The converged classifier also takes targets [rows, classes] of 0 and 1, with an `OwnMetric`.
    """

    features: Features
    targets: np.ndarray
    classes: int | None
    protocol: Protocol
    seed: int
    groups: np.ndarray | None = None  # a number for each row; no fold or cut divides a group
    metric: Metric | OwnMetric = "accuracy"  # for classes

    def __post_init__(self) -> None:
        if not callable(self.metric) and self.metric not in get_args(Metric):
            raise unknown("metric", self.metric, get_args(Metric))
        self.seed %= 2**32  # all that NumPy's legacy generator takes
        self._shuffles: dict[tuple[int, int], tuple[np.random.RandomState, list[np.ndarray]]] = {}
        self._lock = threading.Lock()

    @property
    def outputs(self) -> int:
        return self.classes or BINS

    @property
    def rounds(self) -> int:
        """Rounds start while no more than `max_epoch` epochs have run."""
        return self.protocol.max_epoch // self.protocol.epoch_size + 1

    def groups_of(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.groups is None else self.groups[rows]

    def folds(self, rows: np.ndarray, seed: int = FOLD_SEED) -> list[Cut]:
        labels = self.targets[rows] if self.classes else None
        return folds(rows, labels, self.protocol.kfold, seed, self.groups_of(rows))

    def is_training(self, model: Trained) -> bool:
        return model.misses <= self.protocol.tenacity

    def initial_layers(self) -> list[tuple[Tensor, Tensor]]:
        """Weights [out, in] and biases [out], as `nn.Linear` draws them after `manual_seed`."""
        generator = torch.Generator().manual_seed(self.seed)
        hidden = [self.protocol.nhid] if self.protocol.nhid else []
        layers = []
        for inputs, outputs in pairwise([self.features.width, *hidden, self.outputs]):
            weight = torch.empty(outputs, inputs, dtype=torch.float32)
            nn.init.kaiming_uniform_(weight, a=math.sqrt(5), generator=generator)
            bound = 1 / math.sqrt(inputs)
            bias = weight.new_empty(outputs).uniform_(-bound, bound, generator=generator)
            layers.append((weight, bias))
        return layers

    def shuffles(self, fit: Fit, round_number: int) -> np.ndarray:
        """A round's permutations [epochs, training rows]. Fits of one size share them."""
        size, epochs = len(fit.train), self.protocol.epoch_size
        drawn_before = size + len(fit.dev) if fit.held_out else 0
        with self._lock:
            if (size, drawn_before) not in self._shuffles:
                generator = np.random.RandomState(self.seed)
                generator.permutation(drawn_before)
                self._shuffles[size, drawn_before] = generator, []
            generator, rounds = self._shuffles[size, drawn_before]
            while len(rounds) <= round_number:
                rounds.append(np.array([generator.permutation(size) for _ in range(epochs)], "i4"))
            return rounds[round_number]

    def spread_scores(self) -> np.ndarray:
        """Each score shared between its two neighbouring bins: [rows, 5].

        There is no bin 0, so a score below 1 puts only itself in bin 1.
        """
        distance = np.abs(self.targets[:, None] - np.arange(1, BINS + 1))
        return np.maximum(1 - distance, 0).astype(np.float32)

    def check_converged(self, test_logits: np.ndarray) -> None:
        """NaN logits would predict class 0, and pass for an ordinary low score."""
        if not np.isfinite(test_logits).all():
            raise InputError(
                f"The classifier became NaN or infinite with optim={self.protocol.optim}. "
                "Change its options, or the scale of the features."
            )

    def predict(self, logits: np.ndarray) -> np.ndarray:
        """Classes or expected scores [...] from logits [..., outputs]."""
        if self.classes:
            return logits.argmax(-1)
        return softmax(logits, axis=-1) @ np.arange(1.0, BINS + 1)

    def score(self, predictions: np.ndarray, rows: np.ndarray) -> float:
        """The metric from 0 to 1, or Pearson's r with NaN taken as 0."""
        targets = self.targets[rows]
        if not self.classes:
            return float(np.nan_to_num(pearson(predictions, targets)))
        if callable(self.metric):
            return self.metric(predictions, targets)
        if self.metric == "macro_f1":
            return macro_f1(predictions, targets)
        return np.count_nonzero(predictions == targets) / len(rows)


def macro_f1(predictions: np.ndarray, targets: np.ndarray) -> float:
    """The mean F1 of the classes that occur on either side.

    It is scikit-learn's value, without the checks that would outlast a round of training.
    """
    occurrences = np.bincount(np.concatenate([predictions, targets]))
    hits = np.bincount(targets[predictions == targets], minlength=len(occurrences))
    present = occurrences > 0
    return float(np.mean(2 * hits[present] / occurrences[present]))


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    """NaN where either side is constant."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return math.nan
    return float(np.corrcoef(first, second)[0, 1])


# Trains each fit, advances by one for each, and returns a model for each fit and penalty.
Backend = Callable[[Problem, Sequence[Fit], Advance], list[list[Trained]]]
