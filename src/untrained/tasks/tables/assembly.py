"""Makes a task of one table, or of a table for each split."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.progress import say
from untrained.tasks.beir import Beir, is_beir
from untrained.tasks.own_search import Search
from untrained.tasks.tables import fields
from untrained.tasks.tables.classes import classes_in
from untrained.tasks.tables.datasets import is_dataset, read_dataset
from untrained.tasks.tables.entries import parse_options, task_name
from untrained.tasks.tables.formats import format_of
from untrained.tasks.tables.groups import group_rows, with_groups
from untrained.tasks.tables.options import SEARCHES, SPLITS, Options
from untrained.tasks.tables.records import read_frame
from untrained.tasks.tables.rows import announce_columns, join_columns, keep_usable_rows
from untrained.tasks.tables.table import UserTable
from untrained.tasks.tables.targets import scores_in
from untrained.tasks.tables.unfitted import UNFITTED
from untrained.tasks.tables.unused import check_unused, find_split
from untrained.tasks.task import Rules, Split, Task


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
    kind: str = options.kind or tables[0].columns.kind
    if options.metric and kind != "classes":
        has = "scores" if kind == "scores" else f"the kind {kind}"
        raise InputError(f"{tables[0].source} has {has}, and `metric` is for classes.")
    if options.ignore_identical_ids is not None and kind not in SEARCHES:
        raise InputError(f"The option `ignore_identical_ids` does not apply to `kind: {kind}`.")
    if "path" in by_option:
        find_split(by_option["path"], options)
    for table in tables:
        announce_columns(table)
        check_unused(table, options)
        join_columns(table)
        keep_usable_rows(table, options)
    marks = np.array([mark for key, table in by_option.items() for mark in _marks(key, table)])
    if kind in UNFITTED:
        table = _held_out(tables, marks)
        return with_groups(UNFITTED[kind](name, table, options), table, options)
    grouping = group_rows(tables, _rows_by_split(marks, tables[0].source), kind, options)
    rows = grouping.rows
    if kind == "scores":
        targets, classes = scores_in(tables, rows, options), tuple[str, ...]()
    else:
        targets, classes = classes_in(tables, rows, options)

    parse = fields.SentenceParser(options.tokenised)  # last, since it takes most of the time
    columns = [
        [sentence for t in tables for sentence in t.parse(t.columns.sentences[side], parse)]
        for side in range(len(tables[0].columns.sentences))
    ]
    splits = {
        split: Split(
            tuple([column[row] for row in own] for column in columns),
            targets[own],
            groups=grouping.groups[own],
        )
        for split, own in rows.items()
    }
    rules = Rules(rescales_scores=kind == "scores", is_user_table=True, metric=options.metric)
    return Task(name, kind, splits, classes, rules)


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


def _held_out(tables: Sequence[UserTable], marks: np.ndarray) -> UserTable:
    """Where nothing is trained, only the test rows count; or else the dev rows, or all."""
    split = next(split for split in reversed(SPLITS) if split in marks)
    ends = np.cumsum([len(table.rows) for table in tables])
    table, own = next(
        pair for pair in zip(tables, np.split(marks, ends[:-1]), strict=True) if split in pair[1]
    )
    table = replace(table, rows=list(compress(table.rows, own == split)), whole=tables)
    if len(table.rows) < len(marks):
        say(f"{table.source}: nothing is trained; only {len(table.rows):,} {split} rows count.")
    return table


def _rows_by_split(marks: np.ndarray, source: str) -> dict[str, np.ndarray]:
    rows = {split: found for split in SPLITS if len(found := np.flatnonzero(marks == split))}
    if "train" not in rows:
        raise InputError(f"{source} has no train rows. To cross-validate, set `split: false`.")
    if "dev" in rows and "test" not in rows:
        warn(f"{source} comes with dev rows but no test rows, so the dev rows are the test set.")
        rows["test"] = rows.pop("dev")
    return rows
