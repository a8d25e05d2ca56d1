"""A user's tables on their way to a task, and the steps that several kinds share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.progress import say
from untrained.raw_text import RawText
from untrained.tasks.tables import fields
from untrained.tasks.tables.groups import RowsBySplit, group_rows
from untrained.tasks.tables.kinds import TableKind
from untrained.tasks.tables.options import SPLITS, Options
from untrained.tasks.tables.table import UserTable
from untrained.tasks.task import Rules, Split, Task
from untrained.text import Sentence

# Gives a target for every row of the tables, and the classes' names, if there are classes.
TargetReader = Callable[
    [Sequence[UserTable], RowsBySplit, Options], tuple[np.ndarray, tuple[str, ...]]
]


@dataclass(frozen=True, eq=False)
class Draft:
    name: str
    kind: TableKind
    tables: Sequence[UserTable]  # with their usable rows only
    marks: np.ndarray  # each row's split
    options: Options

    def task(self, splits: dict[str, Split], classes: tuple[str, ...] = (), **rules: Any) -> Task:
        return Task(self.name, self.kind.name, splits, classes, Rules(is_user_table=True, **rules))

    def trained(self, read_targets: TargetReader, **rules: Any) -> Task:
        """For a kind that trains: every split, tokenised, with its rows in groups."""
        tables, options = self.tables, self.options
        grouping = group_rows(tables, self._rows_by_split(), self.kind, options)
        targets, classes = read_targets(tables, grouping.rows, options)
        parse = fields.SentenceParser(options.tokenised)  # last, since it takes most of the time
        columns = [
            [sentence for t in tables for sentence in t.parse(t.columns.sentences[side], parse)]
            for side in range(len(tables[0].columns.sentences))
        ]
        numbers = [number for table in tables for number, _ in table.rows]
        splits = {
            split: Split(
                tuple([column[row] for row in own] for column in columns),
                targets[own],
                groups=grouping.groups[own],
                ids=[numbers[row] for row in own],
            )
            for split, own in grouping.rows.items()
        }
        return self.task(splits, classes, **rules)

    def _rows_by_split(self) -> RowsBySplit:
        source = self.tables[0].source
        rows = {name: own for name in SPLITS if len(own := np.flatnonzero(self.marks == name))}
        if "train" not in rows:
            raise InputError(f"{source} has no train rows. To cross-validate, set `split: false`.")
        if "dev" in rows and "test" not in rows:
            warn(
                f"{source} comes with dev rows but no test rows, so the dev rows are the test set."
            )
            rows["test"] = rows.pop("dev")
        return rows

    @cached_property
    def tested(self) -> UserTable:
        """Where nothing is trained, only the test rows count; or else the dev rows, or all."""
        split = next(split for split in reversed(SPLITS) if split in self.marks)
        ends = np.cumsum([len(table.rows) for table in self.tables])
        each = zip(self.tables, np.split(self.marks, ends[:-1]), strict=True)
        table, own = next(pair for pair in each if split in pair[1])
        table = replace(table, rows=list(compress(table.rows, own == split)))
        if (count := len(table.rows)) < len(self.marks):
            say(f"{table.source}: nothing is trained; only {count:,} {split} rows count.")
        return table

    def tested_targets(self, read_targets: TargetReader) -> tuple[np.ndarray, tuple[str, ...]]:
        return read_targets([self.tested], {"test": np.arange(len(self.tested.rows))}, self.options)

    def tested_texts(self, count: int) -> tuple[list[Sentence], ...]:
        """So many columns of them. They stay raw."""
        table, is_tokenised = self.tested, self.options.tokenised
        if len(table.columns.sentences) != count:
            needed = ("one text: set `text`", "pairs: set `sentence1` and `sentence2`")[count - 1]
            raise InputError(f"{table.source}: `kind: {self.kind.name}` needs {needed}.")
        tokens = fields.SentenceParser(is_tokenised)

        def parse(field: Any) -> Sentence:
            if is_tokenised or isinstance(field, list | tuple):
                return tokens(field)
            return RawText(fields.as_plain_text(field))

        return tuple(table.parse(place, parse) for place in table.columns.sentences)
