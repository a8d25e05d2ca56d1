"""From `probing:PATH` or `probing-ud/NAME` to where the tasks lie, and from there to tasks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from untrained.errors import InputError, describe, unknown
from untrained.io.reading import content_hash
from untrained.progress import say
from untrained.tasks.catalogue import ENGLISH_PROBING, ENTRIES
from untrained.tasks.probing.building import RECIPES, build
from untrained.tasks.probing.english import english_tasks
from untrained.tasks.probing.files import corpus_files, corpus_name, is_corpus
from untrained.tasks.probing.sentences import as_written
from untrained.tasks.tables.entries import OWN_PREFIX, task_name
from untrained.tasks.task import Task
from untrained.text import Sentence, TokenisedText

PREFIX = "probing:"

Location = dict[str, str]  # `task`, as it is listed; its `name` in results; and the data's `root`

_TASKS = {name.lower(): task for task in RECIPES for name in (task, ENTRIES[task].senteval_name)}
_RESERVED = (ENGLISH_PROBING, "mteb", "own")  # they start the names of other tasks


def corpus_locations(item: str) -> list[Location]:
    """Of every task that the corpus supports, or of the one that follows its path."""
    try:
        path, wanted = _path_and_task(item.removeprefix(PREFIX))
        files = corpus_files(path)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read {item}: {describe(error)}") from None
    built = build([*map(content_hash, files)], lambda: files)
    name = task_name(corpus_name(path, files))
    name = OWN_PREFIX + name if name.lower() in _RESERVED else name
    tasks = [task for task in built.tasks if wanted in (None, task)]
    reasons: dict[str, list[str]] = {}
    for task, reason in built.left_out.items():
        if wanted in (None, task):
            reasons.setdefault(reason, []).append(task)
    lines = "".join(f"\n  {', '.join(own)}: {reason}." for reason, own in reasons.items())
    if not tasks:
        raise InputError(f"{path} cannot give {wanted or 'any probing task'}.{lines}")
    if lines:
        say(f"{name} gives {len(tasks)} of the {len(RECIPES)} probing tasks. Left out:{lines}")
    return [
        {"task": f"{PREFIX}{path}/{task}", "name": f"{name}/{task}", "root": str(built.root)}
        for task in tasks
    ]


def english_location(item: str, root: Path | None) -> Location:
    name = f"{ENGLISH_PROBING}/{_task_called(item.partition('/')[2])}"
    return {"task": name, "name": name, "root": str(english_tasks(root).root)}


def read_built(location: Mapping[str, Any]) -> Task:
    task = ENTRIES[location["name"].rpartition("/")[2]].read(Path(location["root"]))
    splits = {
        name: replace(split, columns=([*map(_with_text, split.columns[0])],))
        for name, split in task.splits.items()
    }
    return replace(task, name=location["name"], splits=splits)


def _with_text(tokens: Sentence) -> Sentence:
    """A model with its own tokeniser gets Chinese or Thai as it is written, without spaces."""
    if (text := as_written(tokens)) == " ".join(tokens):
        return tokens
    sentence = TokenisedText(tokens)
    sentence.text = text
    return sentence


def _path_and_task(given: str) -> tuple[Path, str | None]:
    if not given:
        raise InputError(f"Write the corpus's path after {PREFIX}, as in {PREFIX}corpus.conllu.")
    path = Path(given).expanduser().absolute()
    if is_corpus(path) or not is_corpus(path.parent):
        return path, None
    may_be_file = path.parent.is_dir() or "*" in path.name
    is_missing_file = may_be_file and path.name.lower() not in _TASKS
    return (path, None) if is_missing_file else (path.parent, _task_called(path.name))


def _task_called(name: str) -> str:
    if name.lower() not in _TASKS:
        raise unknown("probing task", name, RECIPES)
    return _TASKS[name.lower()]
