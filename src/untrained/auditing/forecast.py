"""How long an audit will take, to within a factor of two or three."""

from collections.abc import Mapping, Sequence
from typing import Any

from untrained.auditing.brief import Brief
from untrained.auditing.inquiry import Inquiry
from untrained.auditing.runs import ARCHITECTURE, ENCODER, Model
from untrained.evaluation.kinds import kind_of
from untrained.progress import say
from untrained.raw_text import length_of
from untrained.results.tuning import counted
from untrained.sweeps.request import Request
from untrained.tasks.task import Task

# Measured on two cores.
_SECONDS_PER_VALUE = 5e-7  # of a classifier, for each row and feature
_SECONDS_PER_TOKEN_AND_WEIGHT = 1e-11  # of a random encoder with width² weights
_SPARSE_AS_WIDTH = 4000
_FOR_THE_FINALS = 1.5


def announce(brief: Brief, inquiries: Sequence[Inquiry]) -> None:
    seconds = 0.0
    for one in inquiries:
        models = {model: None for own in one.blueprints.values() for model in own}
        families = ", ".join(dict.fromkeys(model.family for model in models))
        say(f"{one.subject.title} against {families}: {counted(len(models), 'setting')} in all.")
        passes = len(one.subject.trainings) + (len(brief.base.trainings) if brief.base else 0)
        networks = [one.subject.model] * passes
        for task, own in one.blueprints.items():
            cost = one.evidence.costs[one.subject.model, task.name]
            seconds += _rough_time(task, [*networks, *own], cost, brief.request)
    tasks, minutes = ", ".join(task.name for task in brief.tasks), max(1, round(seconds / 60))
    say(f"On {tasks}, with protocol={brief.main.label}.")
    say(f"That takes roughly {minutes:,} min in one process, less what the store already has.")


def _rough_time(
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
        seconds += encoding + scoring
    return _FOR_THE_FINALS * seconds
