"""What a leak adds to a score."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from untrained.auditing.findings import Finding
from untrained.auditing.runs import tested_targets
from untrained.encoders.base import Allocate, BatchOrder, Encoder
from untrained.errors import warn
from untrained.evaluation.api import score_tasks
from untrained.evaluation.encoding import SENTEVAL_BATCH_SIZE
from untrained.probes.protocol import SENTEVAL_SEED, Protocol
from untrained.tasks.task import Task
from untrained.text import Sentence


@dataclass(eq=False)
class _InBatches(Encoder):
    """Another encoder, which gets a task in batches of 128 in the given order."""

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
        return self.encoder._features(sentences, allocate)


def _has_batches(task: Task) -> bool:
    return any(len(split.targets) > SENTEVAL_BATCH_SIZE for split in task.splits.values())


def worth(encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> list[Finding]:
    """What SentEval's batches, which are sorted by length and then by label, add to each score."""
    for task in tasks:
        if not _has_batches(task):
            warn(f"The leak's worth cannot be measured on {task.name}: a split is one batch.")
    tasks = list(filter(_has_batches, tasks))

    def scores(order: BatchOrder) -> list[float]:
        batched = _InBatches(encoder, order, device=encoder.device)
        scored = score_tasks(batched, tasks, [(protocol, SENTEVAL_SEED)])
        return [own.main[1] for (own,), _ in scored.values()]

    return [
        Finding(
            "worth",
            by_label - shuffled,
            f"On {task.name}, the leak is worth {by_label - shuffled:+.1f} points: {by_label:.1f} "
            f"in SentEval's sorted batches, {shuffled:.1f} in shuffled ones "
            f"(one seed, {len(tested_targets(task)):,} rows).",
        )
        for task, by_label, shuffled in zip(
            tasks, scores("sorted"), scores("shuffled"), strict=True
        )
    ]
