"""What a leak adds to a score."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from untrained.auditing.findings import Finding
from untrained.encoders.base import Allocate, BatchOrder, Encoder
from untrained.evaluation.api import score_tasks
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
        return self.encoder._width

    @property
    def _batch_order(self) -> BatchOrder:
        return self.order

    def _fit(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        self.encoder._fit(training, everything)

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        return self.encoder._features(sentences, allocate)


def worth(encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> list[Finding]:
    """What SentEval's batches, which are sorted by length and then by label, add to each score."""

    def scores(order: BatchOrder) -> list[float]:
        batched = _InBatches(encoder, order, device=encoder.device)
        scored = score_tasks(batched, tasks, [(protocol, SENTEVAL_SEED)])
        return [own.main[1] for (own,), _ in scored.values()]

    return [
        Finding(
            "worth",
            by_label - shuffled,
            f"On {task.name}, the leak is worth {by_label - shuffled:+.1f} points: {by_label:.1f} "
            f"in SentEval's sorted batches, {shuffled:.1f} in shuffled ones (one seed).",
        )
        for task, by_label, shuffled in zip(
            tasks, scores("sorted"), scores("shuffled"), strict=True
        )
    ]
