"""From what a user writes under `tasks=` and `data=` to tasks in memory."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, ClassVar

from untrained.errors import InputError
from untrained.io.downloads import DownloadError
from untrained.io.files import cache_folder
from untrained.settings import Count, Settings
from untrained.tasks.catalogue import ENGLISH_PROBING, ENTRIES, SUITES, CatalogueEntry, find_entry
from untrained.tasks.demo import (
    DEMO_TASKS,
    EMBEDDING_DEMO_TASKS,
    demo_data_folder,
    demo_embedding_folder,
)
from untrained.tasks.download import fetch_task, is_other_probing_data
from untrained.tasks.embedding.from_mteb import is_mteb, mteb_tasks
from untrained.tasks.probing import finding
from untrained.tasks.stored import read_task, write_task
from untrained.tasks.tables import (
    describes_files,
    is_dataset,
    resolve_entry,
    task_from_files,
    task_from_frame,
)
from untrained.tasks.tables.entries import OWN_PREFIX
from untrained.tasks.task import Origin, Task

DEMO_PREFIX = "demo/"
_COMPARED_BY = "compared_by"  # in a location: the main metric, in place of the task's own


def _read_named(location: Mapping[str, Any], prefix: str = "") -> Task:
    task = find_entry(location["task"]).read(Path(location["root"]), prefix)
    return replace(task, name=location.get("name", task.name))


# By a reference's `data`, how its location is read, unless that is a stored copy.
_READERS: dict[str, Callable[[dict[str, Any]], Task]] = {
    "demo": partial(_read_named, prefix=DEMO_PREFIX),
    "senteval": _read_named,
    "file": task_from_files,
    "probing": finding.read_built,
}


class Reference(Origin):
    def read(self) -> Task:
        location = dict(self.location)
        stored, metric = location.get("stored"), location.pop(_COMPARED_BY, None)
        task = read_task(Path(stored)) if stored else _READERS[self.data](location)
        rules = replace(task.rules, metric=metric) if metric else task.rules
        return replace(task, rules=rules, origin=self)


def compared_by(task: Task, metric: str) -> Task:
    """With another main metric, for jobs too. The task must be on disk."""
    assert task.origin
    origin = Reference(task.origin.data, {**task.origin.location, _COMPARED_BY: metric})
    return replace(task, rules=replace(task.rules, metric=metric), origin=origin)


def chosen_metric(task: Task) -> str | None:
    return task.origin.location.get(_COMPARED_BY) if task.origin else None


def name_in_results(task: Task) -> str:
    """With another main metric it is another task, or tables would show the one for the other."""
    metric = chosen_metric(task)
    return f"{task.name} by {metric}" if metric else task.name


@dataclass(eq=False)
class DataSource(Settings, ABC):
    """A value of `data=`: where the named tasks come from."""

    name: ClassVar[str]

    @abstractmethod
    def reference(self, entry: CatalogueEntry) -> Reference:
        """Makes sure that the task's files are on disk."""


@dataclass(eq=False)
class DemoData(DataSource):
    """Generated tasks, which need no network and whose scores say nothing about real text."""

    name = "demo"

    rows: Count = 400  # about the number of training rows in each task

    def reference(self, entry: CatalogueEntry) -> Reference:
        if entry.name not in (*DEMO_TASKS, *EMBEDDING_DEMO_TASKS):
            raise InputError(f"The demo has no {entry.name}. Use data=senteval for the real task.")
        root = (demo_data_folder if entry.name in ENTRIES else demo_embedding_folder)(self.rows)
        return Reference("demo", {"task": entry.name, "root": str(root)})


@dataclass(eq=False)
class SentEvalData(DataSource):
    """SentEval's data folder at `root`. Without one, tasks are downloaded into the cache.

    So is a task that is not SentEval's, unless someone has put its folder under `root` too.
    """

    name = "senteval"

    root: str | None = None

    @property
    def folder(self) -> Path | None:
        return None if self.root is None else Path(self.root).expanduser().absolute()

    def reference(self, entry: CatalogueEntry) -> Reference:
        root, own = self.folder, {}
        lacks = root and root.is_dir() and not (root / entry.folder).exists()
        if root is None or (lacks and entry.name not in ENTRIES):
            try:
                root = fetch_task(entry)
            except DownloadError as error:
                raise DownloadError(
                    f"{error}\nIf you have a folder that holds {entry.folder}, name it with "
                    "--data DIR, or in a sweep with data.root=DIR."
                ) from None
        elif is_other_probing_data(entry, root):
            own["name"] = OWN_PREFIX + entry.name
        return Reference("senteval", {"task": entry.name, "root": str(root), **own})


def data_source(data: str | os.PathLike[str] | None) -> DataSource:
    """For "demo", SentEval's data folder, or "senteval" or nothing to download."""
    if data == "demo":
        return DemoData()
    return SentEvalData(None if data in (None, "senteval") else str(data))


def _from_mteb(item: Any, data: DataSource) -> list[Reference]:
    """Stored, so that jobs need neither the package nor a network."""
    return [
        Reference("mteb", {"task": name, "stored": str(write_task(task, cache_folder("mteb")))})
        for name, task in mteb_tasks(item)
    ]


def _from_corpus(item: str, data: DataSource) -> list[Reference]:
    return [Reference("probing", location) for location in finding.corpus_locations(item)]


def _from_english_treebanks(item: str, data: DataSource) -> list[Reference]:
    if not isinstance(data, SentEvalData):
        raise InputError(
            f"The demo has no {ENGLISH_PROBING}. Use data=senteval for the real tasks."
        )
    return [Reference("probing", finding.english_location(item, data.folder))]


# By how an item of `tasks=` starts, what finds its tasks. It gets the whole item.
_PREFIXES: dict[str, Callable[[str, DataSource], list[Reference]]] = {
    "mteb:": _from_mteb,
    finding.PREFIX: _from_corpus,
    f"{ENGLISH_PROBING}/": _from_english_treebanks,
}


def _references(item: Any, data: DataSource) -> list[Reference]:
    for prefix, find in _PREFIXES.items():
        if isinstance(item, str) and item.startswith(prefix):
            return find(item, data)
    if is_mteb(item):  # one of that package's task objects
        return _from_mteb(item, data)
    if describes_files(item):
        return [Reference("file", resolve_entry(item))]
    if str(item) in SUITES:
        return [reference for name in SUITES[item] for reference in _references(name, data)]
    return [data.reference(find_entry(str(item)))]


def _check_names_differ(references: Sequence[Reference]) -> None:
    """Results are shown by name, so a user's task cannot share one with another task."""
    by_name: dict[str, Reference] = {}
    for reference in (reference for reference in references if reference.data != "demo"):
        name = reference.location.get("name") or reference.location["task"]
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


def load_tasks(tasks: Any, data: DataSource) -> list[Task]:
    """Each distinct task that `find_tasks` finds, or that is a table in memory or its `frame`."""
    items = tasks if isinstance(tasks, list | tuple) else [tasks]
    if not items:
        raise InputError("The list of tasks is empty.")
    loaded: dict[str, Task] = {}
    for item in items:
        for task in _loaded(item, data):
            if task.origin and task.origin in (known.origin for known in loaded.values()):
                continue
            # Results are shown by name, so a second `table` becomes `table 2`.
            names = chain([task.name], (f"{task.name} {number}" for number in count(2)))
            name = next(name for name in names if name not in loaded)
            origin = task.origin if name == task.name else None
            loaded[name] = replace(task, name=name, origin=origin)
    return list(loaded.values())


def _loaded(item: Any, data: DataSource) -> list[Task]:
    # Only a DataFrame has `to_records`; pandas is too slow to import for the question.
    if hasattr(item, "to_records") or is_dataset(item):
        return [task_from_frame(item)]
    if isinstance(item, Mapping) and "frame" in item:
        return [task_from_frame(**item)]
    return [reference.read() for reference in find_tasks(item, data)]


def is_sentevals(task: Task) -> bool:
    """Whether it is one of SentEval's tasks, or the demo's likeness of one."""
    origin = task.origin
    return bool(
        origin and origin.data in ("senteval", "demo") and origin.location.get("task") in ENTRIES
    )


def on_disk(task: Task, folder: Path) -> Task:
    """The same task in a form that jobs can read, which may take a copy in `folder`."""
    if task.origin:
        return task
    copy = write_task(task, folder, private=True)
    return replace(task, origin=Reference("file", {"stored": str(copy)}))
