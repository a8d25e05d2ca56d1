"""`evaluator=padding`: Table 6, from the data alone."""

from dataclasses import dataclass

import numpy as np

from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Evaluator, Scores, Trial
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


@dataclass(eq=False)
class PaddingShares(Evaluator):
    """Which sentences SentEval's batches would pad, and how many of those are of class 1."""

    name = "padding"
    reads = "task"

    def check(self, task: Task, protocol: Protocol, budget: Budget) -> None:
        if len(task.classes) != 2 or len(task.splits["train"].columns) != 1:
            raise InputError(f"evaluator=padding needs two classes of sentences, not {task.name}.")

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        padded = np.zeros(len(rows), bool)
        for batch in rows.batches():
            lengths = np.array([len(sentence) for sentence in batch.sentences])
            padded[batch.places] = lengths < lengths.max()
        scores = Scores()
        for split, own in rows.of.items():
            suffix = "" if split == "train" else f"_{split}"
            in_class_1 = rows.targets[own][padded[own]].sum() / max(1, padded[own].sum())
            scores.metrics[f"padded{suffix}"] = None, float(100 * padded[own].mean())
            scores.metrics[f"padded_in_class_1{suffix}"] = None, float(100 * in_class_1)
        return scores
