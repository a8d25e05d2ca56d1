"""Finds out something about an encoder that is no score, such as a leak or its speed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from untrained.encoders.base import Encoder
from untrained.evaluation.loop import Machine, using
from untrained.evaluation.trial import Trial
from untrained.io.files import digest
from untrained.probes.protocol import Protocol
from untrained.sweeps.plan import Work
from untrained.tasks.task import Task

Found = dict[str, Any]  # JSON values


class Check(ABC):
    name: ClassVar[str]
    is_timing: ClassVar[bool] = False  # and so holds for one machine only

    @abstractmethod
    def run(self, encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> Found: ...

    def on(self, trials: Sequence[Trial], machine: Machine) -> Found:
        """For one encoder and protocol, on the tasks of these trials."""
        with using(trials, machine):
            return self.run(trials[0].encoder, [one.task for one in trials], trials[0].protocol)


@dataclass(frozen=True, eq=False)
class PlannedCheck:
    """It is known by the cells whose encoder and tasks it looks at. They need not be scored."""

    check: type[Check]
    cells: Sequence[Work]
    place: str

    @cached_property
    def id(self) -> str:
        return digest([self.check.name, [work.cell.id for work in self.cells], self.place])
