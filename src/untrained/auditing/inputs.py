"""An audit's tasks, each in a form that a job on another machine can read."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.errors import InputError
from untrained.io.files import digest, write_text
from untrained.sweeps.parts import Parts
from untrained.tasks.sources import DataSource, find_tasks
from untrained.tasks.tables import task_from_frame
from untrained.tasks.task import Task
from untrained.text import Sentence, TokenisedText


def listed_tasks(tasks: Any, data: DataSource, parts: Parts, tables: Path) -> dict[Task, Any]:
    """Each distinct task, with the item of `tasks=` that names it."""
    items = tasks if isinstance(tasks, list | tuple) else [tasks]
    references = find_tasks([_on_disk(item, tables) for item in items], data)
    listed = {parts.task(reference): reference.as_item() for reference in references}
    if all(task.kind == "similarity" for task in listed):
        raise InputError(
            "The best baseline is chosen on dev scores, which STS12 to STS16 lack. "
            "Add a task that has them, such as STSB."
        )
    return listed


def _on_disk(item: Any, folder: Path) -> Any:
    if isinstance(item, pd.DataFrame):
        item = {"frame": item}
    if not (isinstance(item, Mapping) and "frame" in item):
        return item
    task = task_from_frame(**item)
    text = "".join(f"{json.dumps(row)}\n" for row in _rows(task))
    path = folder / f"{digest(text)}.jsonl"
    write_text(path, text)
    return {"path": str(path), "name": task.name, "kind": task.kind}


def _rows(task: Task) -> Iterator[dict[str, Any]]:
    for name, split in task.splits.items():
        columns = ["text"] if len(split.columns) == 1 else ["sentence1", "sentence2"]
        for *sentences, target in zip(*split.columns, split.targets.tolist(), strict=True):
            row = dict(zip(columns, map(_as_cell, sentences), strict=True))
            row |= {"label": task.classes[target]} if task.classes else {"score": target}
            yield {**row, "split": name}


def _as_cell(sentence: Sentence) -> str | list[str]:
    return sentence.text if isinstance(sentence, TokenisedText) else list(sentence)
