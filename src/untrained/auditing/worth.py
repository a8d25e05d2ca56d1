"""What a leak adds to a score."""

from untrained.auditing.findings import Finding
from untrained.encoders.base import BatchOrder, Encoder
from untrained.errors import warn
from untrained.evaluation.batching import InBatches
from untrained.evaluation.rows import SENTEVAL_BATCH_SIZE
from untrained.probes.protocol import SENTEVAL_SEED, Protocol
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
from untrained.tasks.task import Task


def worth(encoder: Encoder, task: Task, protocol: Protocol) -> list[Finding]:
    """What SentEval's batches, which are sorted by length and then by label, add to the score."""
    if all(len(split) <= SENTEVAL_BATCH_SIZE for split in task.splits.values()):
        warn(f"The leak's worth cannot be measured on {task.name}: a split is one batch.")
        return []
    orders: list[BatchOrder] = ["sorted", "shuffled"]
    batched = [InBatches(encoder, order, device=encoder.device) for order in orders]
    (scored,) = score_here(Request(batched, [task], [protocol], [SENTEVAL_SEED]))
    by_label, shuffled = (scores.main[1] for scores in scored.values())
    message = (
        f"On {task.name}, the leak is worth {by_label - shuffled:+.1f} points: {by_label:.1f} "
        f"in SentEval's sorted batches, {shuffled:.1f} in shuffled ones "
        f"(one seed, {len(task.tested_targets):,} rows)."
    )
    return [Finding("worth", by_label - shuffled, message)]
