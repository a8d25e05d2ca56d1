"""A task as one JSON file, so that jobs can read what a program built in memory."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.io.files import digest, write_text
from untrained.raw_text import RawText
from untrained.tasks.task import Rules, Split, Task
from untrained.text import Sentence, TokenisedText, tokenise

FORMAT = 2  # 1 had no groups
_STORED_AS = {"is_user_table": "own"}  # the rules that have another name in the file


def write_task(task: Task, folder: Path, private: bool = False) -> Path:
    splits = {name: _split_as_json(split) for name, split in task.splits.items()}
    about: dict[str, Any] = {"name": task.name, "kind": task.kind, "classes": task.classes}
    about["groups"] = {
        name: split.groups.tolist()
        for name, split in task.splits.items()
        if split.groups is not None
    }
    rules = {_STORED_AS.get(name, name): value for name, value in asdict(task.rules).items()}
    text = json.dumps({"format": FORMAT, **about, "rules": rules, "splits": splits})
    path = folder / f"{digest(text)}.json"
    write_text(path, text, private)
    return path


def read_task(path: Path) -> Task:
    stored = json.loads(path.read_bytes())
    if stored["format"] > FORMAT:
        raise InputError(f"{path} has a format that needs a newer version of untrained.")
    splits = {name: _as_split(*own) for name, own in stored["splits"].items()}
    for name, groups in stored.get("groups", {}).items():
        splits[name] = replace(splits[name], groups=np.array(groups))
    names = {key: name for name, key in _STORED_AS.items()}
    rules = Rules(**{names.get(key, key): value for key, value in stored["rules"].items()})
    return Task(stored["name"], stored["kind"], splits, tuple(stored["classes"]), rules)


def _split_as_json(split: Split) -> list[Any]:
    arrays = [array.tolist() for array in (split.targets, split.judgements) if array is not None]
    return [[list(map(_as_json, column)) for column in split.columns], *arrays]


def _as_split(columns: Any, targets: Any, judgements: Any = None) -> Split:
    sentences = tuple(list(map(_as_sentence, own)) for own in columns)
    return Split(sentences, np.array(targets), None if judgements is None else np.array(judgements))


def _as_json(sentence: Sentence) -> Any:
    if isinstance(sentence, RawText):
        return {"text": sentence.text, "role": sentence.role}
    return sentence.text if isinstance(sentence, TokenisedText) else sentence


def _as_sentence(stored: Any) -> Sentence:
    if isinstance(stored, dict):
        return RawText(**stored)
    return tokenise(stored) if isinstance(stored, str) else tuple(stored)
