"""`protocol=auto`: each task is scored by the protocol that suits it."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from itertools import groupby
from typing import Any

from untrained.errors import unknown
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import NAMED, USED_BY_ALL, Protocol, protocol_from
from untrained.sweeps.choices import Choice
from untrained.tasks.sources import is_sentevals
from untrained.tasks.task import Task

AUTO = "auto"


def protocol_choice(given: str | Mapping[str, Any]) -> Choice:
    """For a protocol's name, or a dict of changes to the paper's."""
    if given == AUTO:
        return Choice(AUTO, None)
    if isinstance(given, str) and given not in NAMED:
        raise unknown("protocol", given, [AUTO, *NAMED])
    return Choice("protocol", None, vars(protocol_from(given)))


def by_protocol(
    tasks: Iterable[Task], choice: Choice, budget: Budget
) -> list[tuple[Protocol, list[Task]]]:
    """The tasks in their order, in stretches that share a protocol."""
    if choice.name != AUTO:
        return [(protocol_from(choice.settings), list(tasks))]
    changes = {name: value for name, value in choice.settings.items() if value is not None}
    if changes.keys() - USED_BY_ALL:  # a setting of SentEval's classifier asks for that classifier
        return [(protocol_from(changes), list(tasks))]
    named = cache(partial(Protocol.named, **changes))
    stretches = groupby(tasks, lambda task: _suited_to(task, budget))
    return [(named(name), list(own)) for name, own in stretches]


def _suited_to(task: Task, budget: Budget) -> str:
    """A benchmark's own protocol, so that scores compare with its published ones.

    Neither suits other data: SentEval's can stop before it has fitted, and MTEB's uses few rows.
    """
    # Where nothing is trained the protocol only names the cell.
    if is_sentevals(task) or not kind_of(task, Protocol()).has_classifier:
        return "paper"
    from_mteb = task.origin and task.origin.data == "mteb"
    return "mteb" if from_mteb and task.classes and not budget.train_size else "converged"
