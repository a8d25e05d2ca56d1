"""From what a user writes under `tasks=` and `data=` to tasks in memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from untrained.errors import InputError
from untrained.settings import Count, Settings
from untrained.tasks.catalogue import SUITES, Entry, find_entry
from untrained.tasks.demo import DEMO_TASKS, demo_data_folder
from untrained.tasks.senteval.download import fetch_task
from untrained.tasks.tables import describes_files, resolve_entry, task_from_files
from untrained.tasks.task import Task

DEMO_PREFIX = "demo/"


@dataclass(frozen=True)
class Reference:
    """Where a task lies on disk, in JSON values, so that a queued job can read it again."""

    data: str  # "demo", "senteval", or "file" for a user's own
    location: dict[str, Any]

    def read(self) -> Task:
        if self.data == "file":
            return task_from_files(self.location)
        prefix = DEMO_PREFIX if self.data == "demo" else ""
        return find_entry(self.location["task"]).read(Path(self.location["root"]), prefix)

    def as_item(self) -> Any:
        """What names it in the list `tasks=`."""
        return self.location if self.data == "file" else self.location["task"]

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
    """SentEval's data folder at `root`. Without one, tasks are downloaded into the cache."""

    root: str | None = None

    def reference(self, entry: Entry) -> Reference:
        root = fetch_task(entry) if self.root is None else Path(self.root).expanduser().absolute()
        return Reference("senteval", {"task": entry.name, "root": str(root)})


def _references(item: Any, data: DataSource) -> list[Reference]:
    if describes_files(item):
        return [Reference("file", resolve_entry(item))]
    return [data.reference(find_entry(name)) for name in SUITES.get(str(item), [str(item)])]


def _check_names_differ(references: Sequence[Reference]) -> None:
    """Results are shown by name, so two of the user's tasks cannot share one."""
    by_name: dict[str, Reference] = {}
    for reference in (reference for reference in references if reference.data == "file"):
        name = reference.location["name"]
        if by_name.setdefault(name, reference) != reference:
            raise InputError(
                f"Two tasks are called {name!r}. Rename a file, or list a YAML file "
                "that gives its `path` and another `name`."
            )


def find_tasks(tasks: Any, data: DataSource) -> list[Reference]:
    """Resolves a suite, a task's name, a table's path, a YAML entry or its path, or a list."""
    wanted = tasks if isinstance(tasks, Sequence) and not isinstance(tasks, str) else [tasks]
    if not wanted:
        raise InputError("The list of tasks is empty.")
    references = [reference for item in wanted for reference in _references(item, data)]
    _check_names_differ(references)
    return references
