"""A module for each kind of task, named as `Task.kind` is. Nothing else branches on the kind."""

from importlib import import_module

from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds.base import Kind
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


def kind_of(task: Task, protocol: Protocol, budget: Budget | None = None) -> Kind:
    return import_module(f"{__name__}.{task.kind}").KIND(task, protocol, budget or Budget())
