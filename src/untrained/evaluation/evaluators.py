"""The values of `evaluator=`: what turns a task's features into scores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.encoding import SENTEVAL_BATCH_SIZE, check_finite
from untrained.evaluation.rows import Rows
from untrained.evaluation.scoring import Scores, check_size, score
from untrained.evaluation.senteval import original
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.settings import Settings
from untrained.tasks.sources import Reference
from untrained.tasks.task import Task


@dataclass(eq=False)
class Evaluator(Settings, ABC):
    name: ClassVar[str]

    def check(self, task: Task, reference: Reference, protocol: Protocol) -> None:
        """Refuses, before any work, what cannot be scored."""
        check_size(task, protocol)

    @abstractmethod
    def score(
        self, rows: Rows, reference: Reference, features: Features, protocol: Protocol, seed: int
    ) -> Scores: ...


@dataclass(eq=False)
class Builtin(Evaluator):
    name = "builtin"

    def score(
        self, rows: Rows, reference: Reference, features: Features, protocol: Protocol, seed: int
    ) -> Scores:
        check_finite(features, rows)
        return score(rows, features, protocol, seed)


@dataclass(eq=False)
class OriginalSentEval(Evaluator):
    """The original package, from the checkout at `path` or else as installed."""

    name = "senteval"

    path: str | None = None

    def check(self, task: Task, reference: Reference, protocol: Protocol) -> None:
        super().check(task, reference, protocol)
        if reference.data == "file":
            raise InputError(f"SentEval cannot read {task.name}; use evaluator=builtin for it.")
        if protocol.standardise:
            raise InputError("SentEval has no protocol.standardise; use evaluator=builtin for it.")
        original.find_package(self.path)

    def score(
        self, rows: Rows, reference: Reference, features: Features, protocol: Protocol, seed: int
    ) -> Scores:
        check_finite(features, rows)
        name, root = reference.location["task"], Path(reference.location["root"])
        return original.score(self.path, name, root, rows, features, protocol, seed)


@dataclass(eq=False)
class PaddingShares(Settings):
    """The paper's Table 6, from the data alone: which sentences SentEval's batches would pad."""

    name: ClassVar[str] = "padding"

    def check(self, task: Task, reference: Reference, protocol: Protocol) -> None:
        if len(task.classes) != 2 or len(task.splits["train"].columns) != 1:
            raise InputError(f"evaluator=padding needs two classes of sentences, not {task.name}.")

    def measure(self, rows: Rows) -> Scores:
        padded = np.zeros(len(rows), bool)
        for batch in rows.batches(SENTEVAL_BATCH_SIZE):
            lengths = np.array([len(sentence) for sentence in batch.sentences])
            padded[batch.places] = lengths < lengths.max()
        scores = Scores()
        for split, own in rows.of.items():
            suffix = "" if split == "train" else f"_{split}"
            in_class_1 = rows.targets[own][padded[own]].sum() / max(1, padded[own].sum())
            scores.metrics[f"padded{suffix}"] = None, float(100 * padded[own].mean())
            scores.metrics[f"padded_in_class_1{suffix}"] = None, float(100 * in_class_1)
        return scores
