"""Makes a task of one table, or of a table for each split."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.tasks.tables import fields
from untrained.tasks.tables.entries import parse_options, task_name
from untrained.tasks.tables.formats import format_of
from untrained.tasks.tables.labels import stray_labels
from untrained.tasks.tables.options import SPLITS, Options
from untrained.tasks.tables.records import read_frame
from untrained.tasks.tables.rows import announce_columns, keep_usable_rows
from untrained.tasks.tables.table import Table
from untrained.tasks.task import Kind, Rules, Split, Task

if TYPE_CHECKING:
    import pandas as pd


def task_from_files(entry: Mapping[str, Any]) -> Task:
    """Reads the task that `resolve_entry` described."""
    options = parse_options(entry)
    paths = {key: Path(file) for key, file in options.files.items()}
    tables = {key: format_of(path).read(path, options) for key, path in paths.items()}
    return _assemble(entry["name"], tables, options)


def task_from_frame(frame: "pd.DataFrame", **settings: Any) -> Task:
    """Takes the settings of a YAML entry, less those about files."""
    options = parse_options(settings)
    options.refuse_unused((), "a DataFrame")
    if options.files:
        raise InputError("A DataFrame needs no file; give its splits in a `split` column.")
    tables = {"path": read_frame(frame, options)}
    return _assemble(task_name(options.name or "table"), tables, options)


def _assemble(name: str, by_option: dict[str, Table], options: Options) -> Task:
    tables = list(by_option.values())
    _check_alike(tables)
    for table in tables:
        announce_columns(table, options)
        keep_usable_rows(table, options)
    marks = np.array([mark for key, table in by_option.items() for mark in _marks(key, table)])
    rows = _rows_by_split(marks, tables[0].source)

    kind: Kind = options.kind or (
        "scores" if tables[0].columns.target_role == "score" else "classes"
    )
    if kind == "scores":
        if options.metric:
            raise InputError(f"{tables[0].source} has scores, and `metric` is for classes.")
        targets, classes = _scores(tables, rows, options), tuple[str, ...]()
    else:
        targets, classes = _classes(tables, rows["train"], options)

    parse = fields.SentenceParser(options.tokenised)  # last, since it takes most of the time
    columns = [
        [sentence for t in tables for sentence in t.parse(t.columns.sentences[side], parse)]
        for side in range(len(tables[0].columns.sentences))
    ]
    splits = {
        split: Split(tuple([column[row] for row in own] for column in columns), targets[own])
        for split, own in rows.items()
    }
    rules = Rules(rescales_scores=kind == "scores", own=True, metric=options.metric)
    task = Task(name, kind, splits, classes, rules)
    _warn_of_overlap(task)
    return task


def _check_alike(tables: Sequence[Table]) -> None:
    def describe(table: Table) -> str:
        sentences = "pairs" if len(table.columns.sentences) == 2 else "single sentences"
        return f"{sentences} with a {table.columns.target_role}"

    first, *others = tables
    for other in others:
        if describe(other) != describe(first):
            raise InputError(
                f"{first.source} has {describe(first)}, but {other.source} has {describe(other)}."
            )


def _marks(option: str, table: Table) -> list[str]:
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


def _rows_by_split(marks: np.ndarray, source: str) -> dict[str, np.ndarray]:
    rows = {split: found for split in SPLITS if len(found := np.flatnonzero(marks == split))}
    if "train" not in rows:
        raise InputError(f"{source} has no train rows. To cross-validate, set `split: false`.")
    if "dev" in rows and "test" not in rows:
        warn(f"{source} comes with dev rows but no test rows, so the dev rows are the test set.")
        rows["test"] = rows.pop("dev")
    return rows


def _scores(tables: Sequence[Table], rows: dict[str, np.ndarray], options: Options) -> np.ndarray:
    parsed = []
    for table in tables:
        written = table.fields(table.columns.target)
        try:
            decimal = options.decimal or fields.find_decimal(written, table.delimiter)
        except InputError as error:
            raise InputError(f"{table.source}: {error}") from None
        parsed += table.parse(table.columns.target, partial(fields.parse_score, decimal=decimal))
    scores = np.array(parsed)
    for split, own in rows.items():
        if scores[own].min() == scores[own].max():
            raise InputError(
                f"{_where(tables, own[0])}: every {split} score is {scores[own[0]]:g}, "
                "so there is nothing to correlate."
            )
    return scores


def _classes(
    tables: Sequence[Table], train: np.ndarray, options: Options
) -> tuple[np.ndarray, tuple[str, ...]]:
    labels = [label for t in tables for label in t.parse(t.columns.target, fields.parse_label)]
    source = tables[0].source
    if options.kind is None and fields.look_like_scores(set(labels)):
        raise InputError(f"{source}: the labels look like scores. Set `kind` to scores or classes.")
    keys = list(map(fields.class_key, labels))
    spellings = {keys[row]: labels[row] for row in train[::-1]}  # the first one is shown
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    if len(numbers) == 1:
        raise InputError(f"{source}: every training row has the label {labels[train[0]][:40]!r}.")
    targets = np.array([numbers.get(key, -1) for key in keys], dtype=np.int64)
    if targets[row := int(targets.argmin())] < 0:
        raise InputError(
            f"{_where(tables, row)}: the label {labels[row][:40]!r} is in no training row. "
            "To leave such rows out, list it in `drop_labels`."
        )
    if options.drop_labels is None:
        _warn_of_stray_labels(tables, keys, spellings)
    for key in numbers:
        if (bare := key.strip(".,;'\" ")) != key and bare in numbers:
            where = _where(tables, keys.index(key))
            warn(f"{where}: {spellings[key]!r} is read as another class than {spellings[bare]!r}.")
    return targets, tuple(spellings[key] for key in numbers)


def _warn_of_stray_labels(
    tables: Sequence[Table], keys: list[str], spellings: dict[str, str]
) -> None:
    if not (strays := stray_labels(keys)):
        return
    found = []
    for stray in strays[:5]:
        own = [row for row, key in enumerate(keys) if key == stray]
        places = "; ".join(_where(tables, row) for row in own[:3])
        more = f"; and {len(own) - 3:,} more" if len(own) > 3 else ""
        found.append(f"\n  {spellings[stray][:40]!r}: {places}{more}")
    if len(strays) > 5:
        found.append(f"\n  and {len(strays) - 5:,} other labels")
    warn(
        "These labels are read as classes, but may be slips or mark unlabelled rows. List them in "
        f"`drop_labels` to leave their rows out, or set it to [] to keep them.{''.join(found)}"
    )


def _where(tables: Sequence[Table], row: int) -> str:
    """Locates a row that is counted through all tables."""
    table, *later = tables
    if row >= len(table.rows):
        return _where(later, row - len(table.rows))
    return table.where(table.rows[row][0])


def _warn_of_overlap(task: Task) -> None:
    if "test" not in task.splits:
        return
    train, test = task.splits["train"], task.splits["test"]
    seen = set(zip(*train.columns, strict=True))
    if shared := sum(row in seen for row in zip(*test.columns, strict=True)):
        what = "pairs" if len(test.columns) == 2 else "sentences"
        warn(
            f"{task.name}: {shared:,} of the {len(test):,} test {what} are also in the training "
            "rows, which may inflate its scores."
        )
