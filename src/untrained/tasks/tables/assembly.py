"""Makes a task of one table, or of a table for each split."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import import_module
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.tasks.beir import Beir, is_beir
from untrained.tasks.own_search import Search
from untrained.tasks.tables import builders, fields
from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.datasets import is_dataset, read_dataset
from untrained.tasks.tables.entries import parse_options, task_name
from untrained.tasks.tables.formats import format_of
from untrained.tasks.tables.groups import with_groups
from untrained.tasks.tables.kinds import KINDS, TableKind, usual_kind
from untrained.tasks.tables.lists import are_lists
from untrained.tasks.tables.options import SPLITS, Options
from untrained.tasks.tables.records import read_frame
from untrained.tasks.tables.rows import announce_columns, join_columns, keep_usable_rows
from untrained.tasks.tables.table import UserTable, is_blank
from untrained.tasks.tables.unused import check_unused, find_split
from untrained.tasks.task import Task


def task_from_files(entry: Mapping[str, Any]) -> Task:
    """Reads the task that `resolve_entry` described."""
    options = parse_options(entry)
    if options.path and is_beir(Path(options.path)):
        layout = Beir(str(options.split or Beir.split), encoding=options.encoding)
        search = Search(options.path, *layout.contents(Path(options.path)))
        search = search.without_lost(options.skip_incomplete)
        setting = options.ignore_identical_ids
        return search.as_retrieval(entry["name"], setting is not False, by_id=bool(setting))
    paths = {key: Path(file) for key, file in options.files.items()}
    try:
        tables = {key: format_of(path).read(path, options) for key, path in paths.items()}
        return _assemble(entry["name"], tables, options)
    except InputError as error:
        # Messages name options in backticks. Whoever gave only a path may not know where they go.
        bare = Options(name=options.name, path=options.path)
        if asdict(options) == asdict(bare) and "`" in str(error):
            error.args = (
                f"{error}\nOptions go in a YAML file, such as task.yaml, below the line "
                f"`path: {options.path}`. Then name that file as the task.",
            )
        raise


def task_from_frame(frame: Any, **settings: Any) -> Task:
    """For a DataFrame, Dataset or DatasetDict, with the settings of a YAML entry but its files."""
    options = parse_options(settings)
    options.refuse_unused((), "a DataFrame")
    if options.files:
        raise InputError("A DataFrame needs no file; give its splits in a `split` column.")
    if is_dataset(frame):
        tables = read_dataset(frame, options)
    else:
        tables = {"path": read_frame(frame, options)}
    return _assemble(task_name(options.name or "table"), tables, options)


def _assemble(name: str, by_option: dict[str, UserTable], options: Options) -> Task:
    tables = list(by_option.values())
    _check_alike(tables)
    kind = _kind_of(tables, options)
    _check_options(kind, options, tables[0].source)
    if "path" in by_option:
        find_split(by_option["path"], options)
    for table in tables:
        announce_columns(table)
        check_unused(table, options)
        join_columns(table)
    builder = import_module(f"{builders.__name__}.{kind.name}")
    if hasattr(builder, "prepare"):
        builder.prepare(tables, options)
    for table in tables:
        keep_usable_rows(table, options)
    marks = np.array([mark for key, table in by_option.items() for mark in _marks(key, table)])
    draft = Draft(name, kind, tables, marks, options)
    task = builder.build(draft)
    return task if kind.trains else with_groups(task, draft.tested, kind, options)


def _kind_of(tables: Sequence[UserTable], options: Options) -> TableKind:
    """The one that the columns suggest, unless their labels are lists."""
    kind = tables[0].columns.kind
    if options.kind or options.combine_labels or kind.target != "class":
        return kind
    written = (field for table in tables for field in table.fields(table.columns.target))
    return usual_kind(target="labels") if are_lists(filterfalse(is_blank, written)) else kind


def _check_options(kind: TableKind, options: Options, source: str) -> None:
    if options.metric and options.metric not in kind.metrics:
        takers = " or ".join(one.name for one in KINDS.values() if options.metric in one.metrics)
        raise InputError(
            f"{source} is of the kind {kind.name}, and `metric: {options.metric}` is for {takers}."
        )
    if options.ignore_identical_ids is not None and not kind.is_search:
        raise InputError(
            f"The option `ignore_identical_ids` does not apply to `kind: {kind.name}`."
        )


def _check_alike(tables: Sequence[UserTable]) -> None:
    def describe(table: UserTable) -> str:
        columns = table.columns
        sentences = ("single sentences", "pairs", "triples")[len(columns.sentences) - 1]
        return sentences if columns.target is None else f"{sentences} with a {columns.target_role}"

    first, *others = tables
    for other in others:
        if describe(other) != describe(first):
            raise InputError(
                f"{first.source} has {describe(first)}, but {other.source} has {describe(other)}."
            )


def _marks(option: str, table: UserTable) -> list[str]:
    """Each row's split, for the file that was given as `option`."""
    own = option if option in SPLITS else None
    if table.columns.split is None:
        return [own or "train"] * len(table.rows)

    def parse(field: Any) -> str:
        mark = fields.parse_split(field)
        if own and mark != own:
            raise InputError(
                f"a {mark} row is in the {own} file. To ignore its mark, set `split: false`."
            )
        return mark

    return table.parse(table.columns.split, parse)
