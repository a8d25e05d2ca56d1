"""How long an audit will take, to within a factor of two or three."""

from collections.abc import Mapping, Sequence
from typing import Any

from untrained.auditing.runs import ARCHITECTURE, ENCODER, Model
from untrained.evaluation.kinds import kind_of
from untrained.raw_text import length_of
from untrained.sweeps.request import Request
from untrained.tasks.task import Task

# Measured on two cores.
_SECONDS_PER_VALUE = 5e-7  # of a classifier, for each row and feature
_SECONDS_PER_TOKEN_AND_WEIGHT = 1e-11  # of a random encoder with width² weights
_SPARSE_AS_WIDTH = 4000
_FOR_THE_FINALS = 1.5


def rough_time(
    task: Task, models: Sequence[Model], cost: Mapping[str, Any], request: Request
) -> float:
    """Seconds on one task, from the `cost` that was measured for the encoder."""
    sentences, width, protocol = set(task.sentences()), cost["width"], request.protocols[0]
    tokens, rows = sum(map(length_of, sentences)), sum(map(len, task.splits.values()))
    fits = len(request.protocols) if kind_of(task, protocol).has_classifier else 0
    seconds = 0.0
    for model in models:
        is_the_network = model.title == ENCODER or model.family == ARCHITECTURE
        encoding = len(sentences) * cost["seconds_per_text"] if is_the_network else 0.0
        if model.redrawn and not is_the_network:
            encoding = _SECONDS_PER_TOKEN_AND_WEIGHT * tokens * width**2
        scoring = _SECONDS_PER_VALUE * fits * rows * (width if model.matched else _SPARSE_AS_WIDTH)
        seeds = len(request.seeds) if protocol.uses_seed else 1
        seconds += encoding * (seeds if model.redrawn else 1) + scoring * seeds
    return seconds if protocol.uses_seed else _FOR_THE_FINALS * seconds
