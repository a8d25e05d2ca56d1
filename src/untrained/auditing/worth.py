"""What a leak adds to a score."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from untrained.auditing.findings import Finding
from untrained.encoders.base import Allocate, BatchOrder, Encoder
from untrained.errors import warn
from untrained.evaluation.rows import SENTEVAL_BATCH_SIZE
from untrained.probes.protocol import SENTEVAL_SEED, Protocol
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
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
        return self.encoder.embed(sentences, allocate)


def worth(encoder: Encoder, task: Task, protocol: Protocol) -> list[Finding]:
    """What SentEval's batches, which are sorted by length and then by label, add to the score."""
    if all(len(split) <= SENTEVAL_BATCH_SIZE for split in task.splits.values()):
        warn(f"The leak's worth cannot be measured on {task.name}: a split is one batch.")
        return []
    orders: list[BatchOrder] = ["sorted", "shuffled"]
    batched = [_InBatches(encoder, order, device=encoder.device) for order in orders]
    (scored,) = score_here(Request(batched, [task], [protocol], [SENTEVAL_SEED]))
    by_label, shuffled = (scores.main[1] for scores in scored.values())
    message = (
        f"On {task.name}, the leak is worth {by_label - shuffled:+.1f} points: {by_label:.1f} "
        f"in SentEval's sorted batches, {shuffled:.1f} in shuffled ones "
        f"(one seed, {len(task.tested_targets):,} rows)."
    )
    return [Finding("worth", by_label - shuffled, message)]
