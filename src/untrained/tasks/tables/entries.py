"""From what a user lists under `tasks=` to a task's options, with its name and absolute paths."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import regex
import yaml

from untrained.errors import InputError
from untrained.io.decoding import read_text
from untrained.settings import build
from untrained.tasks.beir import is_beir
from untrained.tasks.catalogue import ENTRIES, SUITES, is_named
from untrained.tasks.tables.fields import SPLIT_NAMES
from untrained.tasks.tables.formats import format_of, unpacked_name
from untrained.tasks.tables.options import Options

OWN_PREFIX = "own/"
_BEIR_OPTIONS = {"name", "path", "split", "ignore_identical_ids", "skip_incomplete", "encoding"}

# Letters with their marks and joiners, or a run of what a name may not hold.
_NAME_PARTS = regex.compile(r"(\p{L}[\p{M}\u200c\u200d]*)|[^\p{L}\p{N}_ .-]+")

# This must not grow with the catalogue: a table's name is part of its cells' ids.
_SUITES = ("downstream", "probing", "sts")
_TASKS = ("SST5", "SNLI", *(task for suite in _SUITES for task in SUITES[suite]))
_TAKEN = {
    name.lower()
    for name in ("demo", *_SUITES, *_TASKS, *(ENTRIES[task].senteval_name for task in _TASKS))
}


def describes_files(item: object) -> bool:
    """No task's name has a point or a slash in it. A name outranks a folder that is called so."""
    if not isinstance(item, str):
        return isinstance(item, Mapping | os.PathLike)
    return "." in item or os.sep in item or (not is_named(item) and os.path.isdir(item))  # noqa: PTH112


def task_name(wanted: str) -> str:
    """A name with little punctuation, and that none of SentEval's tasks has."""
    name = unicodedata.normalize("NFC", wanted.removeprefix(OWN_PREFIX))  # macOS may decompose
    name = _NAME_PARTS.sub(lambda part: part[1] or "_", name)[:100].strip(" .") or "task"
    return OWN_PREFIX + name if name.lower() in _TAKEN else name


def parse_options(values: Mapping[Any, Any]) -> Options:
    plain = {}
    for name, value in values.items():
        plain[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
        if name == "drop_labels" and value is not None:
            plain[name] = list(value) if isinstance(value, list | tuple) else [value]
        elif name in ("text", "document", "label") and isinstance(value, list | tuple):
            plain[name] = list(value)
        elif not isinstance(plain[name], str | int | float | None):
            raise InputError(f"The task setting `{name}` should be one value.")
    return build(Options, plain, "task")


def _name_after(path: Path) -> str:
    """reviews.csv, reviews_train.csv and reviews/train.csv all give `reviews`."""
    stem, _, last_word = re.sub(r"[-_. ](?=[a-zA-Z]+$)", "/", path.stem).rpartition("/")
    return (stem or path.parent.name) if SPLIT_NAMES.get(last_word.lower()) else path.stem


def _resolve(values: Mapping[Any, Any], folder: Path, name: str | None = None) -> dict[str, Any]:
    options = parse_options(values)
    if options.path and is_beir(path := _absolute(folder, options.path)):
        return _resolve_beir(options, path, name)
    kind = options.named_kind
    if not options.given(["path", "train"]) and not (options.test and kind and not kind.trains):
        raise InputError("A task needs `path`, or `train` with or without `dev` and `test`.")
    paths = {key: _existing(folder, file) for key, file in options.files.items()}
    used = {option for path in paths.values() for option in format_of(path).options}
    first = next(iter(paths.values()))
    options.refuse_unused(used, str(first))
    first = unpacked_name(first)
    name = options.name or name or (first.stem if options.path else _name_after(first))
    given = {key: value for key, value in asdict(options).items() if value is not None}
    return {**given, **{key: str(path) for key, path in paths.items()}, "name": task_name(name)}


def _resolve_beir(options: Options, path: Path, name: str | None) -> dict[str, Any]:
    given = {key: value for key, value in asdict(options).items() if value != getattr(Options, key)}
    if given.pop("kind", "retrieval") != "retrieval":
        raise InputError(f"{path} is read in BEIR's layout, which is for `kind: retrieval`.")
    if unused := given.keys() - _BEIR_OPTIONS:
        raise InputError(f"The option `{min(unused)}` does not apply to {path}, in BEIR's layout.")
    name = options.name or name or (path.stem if path.is_file() else path.resolve().name)
    return {**given, "path": str(path), "name": task_name(name), "kind": "retrieval"}


def _existing(folder: Path, file: str | os.PathLike[str]) -> Path:
    if (path := _absolute(folder, file)).is_file():
        return path
    raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")


def _absolute(folder: Path, file: str | os.PathLike[str]) -> Path:
    try:
        path = (folder / Path(file).expanduser()).absolute()
        path.exists()  # fails for a name that is too long, or a folder that may not be read
        return path
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read {file}: {error}") from None


def _resolve_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} should hold one task's settings, such as `path: reviews.csv`.")
    try:
        return _resolve(values, path.parent, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def resolve_entry(item: Mapping[Any, Any] | str | os.PathLike[str]) -> dict[str, Any]:
    """The options, in JSON values, for a mapping, a YAML file of one, or a table's path."""
    if isinstance(item, Mapping):
        return _resolve(item, Path())
    if Path(item).suffix.lower() in (".yaml", ".yml"):
        return _resolve_yaml(_existing(Path(), item))
    return _resolve({"path": item}, Path())
