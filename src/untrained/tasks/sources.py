"""From what a user writes under `tasks=` and `data=` to tasks in memory."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from untrained.errors import InputError
from untrained.settings import Count, Settings
from untrained.tasks.catalogue import SUITES, Entry, find_entry
from untrained.tasks.demo import DEMO_TASKS, demo_data_folder
from untrained.tasks.task import Task

DEMO_PREFIX = "demo/"


@dataclass(frozen=True)
class Reference:
    """Where a task lies on disk, in JSON values, so that a queued job can read it again."""

    data: str  # "demo", "senteval", or "file" for a user's own
    location: dict[str, Any]

    def read(self) -> Task:
        prefix = DEMO_PREFIX if self.data == "demo" else ""
        return find_entry(self.location["task"]).read(Path(self.location["root"]), prefix)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(eq=False)
class DataSource(Settings, ABC):
    """A value of `data=`: where the named tasks come from."""

    @abstractmethod
    def reference(self, entry: Entry) -> Reference:
        """Makes sure that the task's files are on disk."""


@dataclass(eq=False)
class DemoData(DataSource):
    """Generated tasks, which need no network and whose scores say nothing about real text."""

    rows: Count = 400  # about the number of training rows in each task

    def reference(self, entry: Entry) -> Reference:
        if entry.name not in DEMO_TASKS:
            raise InputError(f"The demo has no {entry.name}. Use data=senteval for the real task.")
        return Reference("demo", {"task": entry.name, "root": str(demo_data_folder(self.rows))})


@dataclass(eq=False)
class SentEvalData(DataSource):
    root: str | None = None

    def reference(self, entry: Entry) -> Reference:
        if self.root is None:
            raise InputError("data=senteval needs data.root=DIR.")
        root = Path(self.root).expanduser().absolute()
        return Reference("senteval", {"task": entry.name, "root": str(root)})


def find_tasks(tasks: Any, data: DataSource) -> list[Reference]:
    """Resolves a suite, a task, or a list of them."""
    wanted = tasks if isinstance(tasks, Sequence) and not isinstance(tasks, str) else [tasks]
    if not wanted:
        raise InputError("The list of tasks is empty.")
    if any(isinstance(item, Mapping) for item in wanted):
        raise InputError("A task must be a name.")
    entries = [find_entry(name) for item in wanted for name in SUITES.get(item, [str(item)])]
    return [data.reference(entry) for entry in entries]
