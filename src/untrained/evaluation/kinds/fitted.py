"""What the kinds that fit a model to the features have in common."""

from dataclasses import dataclass, replace

import numpy as np

from untrained.evaluation.kinds.base import Kind
from untrained.evaluation.rows import Rows
from untrained.probes.features import Features
from untrained.probes.fitting import BINS, Problem
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Outcome
from untrained.probes.validation import validate


@dataclass(frozen=True, eq=False)
class Fitted(Kind):
    @property
    def settings(self) -> Protocol:
        """The settings that SentEval uses on this task when it is given the protocol."""
        if self.task.rules.inference:
            return replace(self.protocol, max_epoch=15, epoch_size=1)
        return replace(self.protocol, nhid=0) if self.task.rules.linear_only else self.protocol

    def working_bytes(self, rows: Rows, width: int) -> int:
        width *= 4 if self.task.rules.inference else rows.columns
        if not self.protocol.usepytorch:
            return 12 * len(rows) * width  # scikit-learn takes whole matrices, and copies them
        units = self.settings.nhid or len(self.task.classes) or BINS
        # Four penalties, each with its weights, two moments, the best so far and copies being made.
        return 4 * width * (4 * 7 * units + 3 * self.protocol.batch_size)

    def fit(self, rows: Rows, features: Features, targets: np.ndarray, seed: int) -> Outcome:
        task = self.task
        problem = Problem(features, targets, len(task.classes) or None, self.settings, seed)
        splits = rows.of["train"], rows.of.get("dev"), rows.of.get("test")
        return validate(problem, *splits, task.name, task.rules.inference)
