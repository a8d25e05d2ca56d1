"""Fills the table or the curve that a user has defined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.errors import InputError, unknown, warn
from untrained.reporting import figures
from untrained.reporting.definition import Conditions, Definition, read_definition
from untrained.reporting.overview import fair_scores
from untrained.reporting.section import ReportSection
from untrained.results.entries import Entries, Entry, Row, Table, with_average
from untrained.results.keys import (
    ALL_ROWS,
    NAMED_ARGS,
    is_hash,
    is_tunable,
    keys_of,
    labelled,
    natural_order,
    short,
)
from untrained.results.protocols import aligned, has_classifier, is_protocols, protocol_notes
from untrained.results.summary import ERROR_METRICS, chosen, metrics_in, over_seeds, with_columns
from untrained.results.table import guesses_by, main_scores
from untrained.results.tuning import as_list, as_typed
from untrained.tasks.catalogue import ALL_ENTRIES, SUITES

_OTHER_NAMES = {"encoder._target_": "encoder.model"}  # as sweeps and as results call them
_Line = tuple[Row, pd.DataFrame, pd.DataFrame]  # its labels, its runs, and keys that cover those


def defined_section(path: Path, results: pd.DataFrame) -> ReportSection:
    definition = read_definition(path)
    try:
        table = _Filling(definition, results).table(path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if definition.x is None:
        return ReportSection.of(table, partial(figures.dots, [table]))
    draw = partial(figures.curves, table, definition.x_label or definition.x)
    return replace(ReportSection.of(table, draw), folded=True)


class _Filling:
    def __init__(self, definition: Definition, results: pd.DataFrame) -> None:
        self._definition, self._results = definition, results
        scores = with_columns(main_scores(results.reset_index(drop=True)))
        if scores.empty:
            raise InputError("the results hold no scores.")
        self._keys = keys_of(scores).assign(seed=scores["seed"].map(str))
        self._has_no_classifier = ~has_classifier(scores)
        self._x = None if definition.x is None else self._key(definition.x)
        self._headings = _columns(definition.tasks, scores)
        best_on = definition.best_on
        self._deciding = [] if best_on is None else list(_columns(best_on, scores))
        is_needed = scores["column"].isin([*self._headings, *self._deciding])
        self._scores = scores[is_needed].sort_index()
        self._shown: list[pd.DataFrame] = []

    def table(self, name: str) -> Table:
        definition = self._definition
        lines = self._named() if isinstance(definition.rows, dict) else self._found()
        rows = [row for line in lines for row in self._rows(*line)]
        entries = [entry for row in rows for entry in row.entries.values()]
        if not any(entry.measured for entry in entries):
            raise InputError("no result fits its tasks, rows and metric.")
        shown = pd.concat(self._shown, ignore_index=True)
        shown["column"] = shown["column"].map(self._headings)
        sentences = [definition.caption.strip(), over_seeds(entries)]
        if any(entry.setting for entry in entries):
            tasks = f"over {', '.join(self._deciding)}" if self._deciding else "for each task"
            sentences.append(f"Settings are chosen on dev {tasks}.")
        return Table(
            name,
            definition.title or name,
            " ".join(filter(None, sentences)),
            rows,
            heading=definition.x_label or definition.x or "Model",
            has_best=definition.bold and not self._x,
            notes=[metrics_in(shown), *protocol_notes(self._main_scores_of(shown))],
            synthetic=bool((shown["data"] == "demo").any()),
            decimals=definition.decimals,
            lowest_is_best=definition.metric in ERROR_METRICS,
            guesses=guesses_by("column", shown) if definition.guessing else {},
        )

    def _main_scores_of(self, shown: pd.DataFrame) -> pd.DataFrame:
        scores = self._scores[self._scores["cell_id"].isin(shown["cell_id"])]
        return scores.assign(column=scores["column"].map(self._headings))

    def _named(self) -> Iterator[_Line]:
        for name, own in self._definition.rows.items():
            if not isinstance(own, dict):
                raise InputError(f"write the row {name!r} as in `{name}: {{encoder: borep}}`.")
            conditions = {**self._definition.where, **own}
            runs, keys = aligned(self._select(own, f"the row {name!r}"), self._keys, [self._x])
            for key in (key for key in self._apart(keys, conditions) if key != "name"):
                if len(values := sorted(set(keys[key]))) > 1:
                    listed = ", ".join(short(value) or "null" for value in values)
                    raise InputError(
                        f"the row {name!r} has results with {key} = {listed}. Dev scores do not "
                        f"choose among these, so give {key} one value in the row or under `where`."
                    )
            yield Row(str(name), {}), runs, keys

    def _found(self) -> Iterator[_Line]:
        """A row for each model, width and condition, and each value of the keys under `rows`."""
        runs = self._select({}, "the table")
        if runs.empty:
            return
        listed = as_list(self._definition.rows or [])
        if any(isinstance(item, dict) for item in listed):
            raise InputError("write each row as `heading: {conditions}`, with no dash before it.")
        split = [self._key(key) for key in listed]
        runs, keys = aligned(runs, self._keys, [self._x, *split])
        lines = keys[list(dict.fromkeys([*self._apart(keys, {}), *split]))]
        for name, details, own in labelled(runs, lines):
            yield Row(name, {}, details=details), own, keys

    def _apart(self, keys: pd.DataFrame, conditions: Conditions) -> list[str]:
        """The keys that must have one value in a row, or along a line of a curve."""
        free = ["seed", self._x, *(["dim"] if isinstance(conditions.get("dim"), list) else [])]
        free += [NAMED_ARGS] if str(self._x).startswith(f"{NAMED_ARGS}.") else []
        apart = [key for key in keys if not is_tunable(key) and key not in free]
        if not self._x or is_tunable(self._x) or keys.empty:
            return apart
        # Other vectors have another hash, and another model has another width too.
        group = self._x.partition(".")[0]
        related = [key for key in apart if key.partition(".")[0] == group and key != "encoder"]
        related += ["dim"] if group in ("encoder", "vectors") and "dim" in apart else []
        related += ["name"] if group == "encoder" and "name" in apart else []
        points = keys.groupby([self._x, *(key for key in apart if key not in related)])
        return [key for key in apart if key not in related or points[key].nunique().max() > 1]

    def _select(self, own: Conditions, owner: str) -> pd.DataFrame:
        runs, shared = self._scores, self._definition.where
        for given, wanted in (own | {k: v for k, v in shared.items() if k not in own}).items():
            column = self._keys[key := self._key(given)]
            fits = column.isin([text for text in set(column) if _fits(text, as_list(wanted))])
            if is_protocols(key):
                fits |= self._has_no_classifier
            if given not in own:  # as in a sweep, an encoder ignores a setting that it lacks
                option = self._keys["vectors" if key.startswith("vectors.") else "encoder"]
                fits |= (column == "").groupby(option).transform("all")
            if len(runs) and not fits[runs.index].any():
                listed = ", ".join(sorted({short(text) or "null" for text in column[runs.index]}))
                text = as_typed(wanted)
                hint = f" Write a list as [{text}]." if "," in text and text == wanted else ""
                warn(f"No result for {owner} has {given}={text}. They have: {listed}.{hint}")
            if (runs := runs[fits[runs.index]]).empty:
                break  # the other keys may belong to an encoder that has not been run
        return runs

    def _key(self, given: Any) -> str:
        if (key := _OTHER_NAMES.get(str(given), str(given))) not in self._keys:
            raise unknown("key", given, self._keys.columns)
        return key

    def _rows(self, line: Row, runs: pd.DataFrame, keys: pd.DataFrame) -> Iterator[Row]:
        line = replace(line, role="rival" if len(fair_scores(runs)) == len(runs) else "leaky")
        if not self._x:
            yield replace(line, entries=self._entries(line, runs, keys))
            return
        points = dict(list(runs.groupby(keys[self._x]))) or {"": runs}
        for value in sorted(points, key=natural_order):
            entries = self._entries(line, points[value], keys)
            yield Row(short(value), entries, role=line.role, group=line.title or "score")

    def _entries(self, line: Row, runs: pd.DataFrame, keys: pd.DataFrame) -> Entries:
        entries = dict.fromkeys(self._headings.values(), Entry())
        for column, own in runs[runs["column"].isin(self._headings)].groupby("column"):
            rivals = runs if self._deciding else own
            best, about = chosen(rivals, keys, self._deciding or [column])
            if best.empty:
                raise InputError(
                    f"the row {line.title!r} has several settings, and none has dev scores on "
                    f"{', '.join(self._deciding) or column}. Give the row one setting, or name "
                    "tasks that can choose one under `best_on`."
                )
            if len(best := self._in_metric(best[best["column"] == column])):
                self._shown.append(best)
                entries[self._headings[column]] = Entry.of(best, **about)
        return with_average(entries) if self._definition.average else entries

    def _in_metric(self, runs: pd.DataFrame) -> pd.DataFrame:
        if (metric := self._definition.metric) is None:
            return runs
        if metric not in (metrics := self._results["metric"].unique()):
            raise unknown("metric", metric, metrics)
        found = runs[["cell_id", "column"]].merge(self._results[self._results["metric"] == metric])
        if len(runs) and found.empty:
            warn(f"The results on {runs['column'].iloc[0]} have no {metric}.")
        return found


def _columns(tasks: Any, scores: pd.DataFrame) -> dict[str, str]:
    """Each column's heading. A task of SentEval's that has not been run gets an empty one."""
    if tasks is None:
        return {column: column for column in scores["column"]}
    wanted = tasks if isinstance(tasks, dict) else dict.fromkeys(map(str, as_list(tasks)))
    columns = scores.groupby("task", sort=False)["column"].unique()
    headings = {}
    for given, heading in wanted.items():
        for task in SUITES.get(str(given), [str(given)]):
            name = next((name for name in (task, f"demo/{task}") if name in columns), task)
            if (
                name not in columns
                and name not in ALL_ENTRIES
                and name not in set(scores["column"])
            ):
                raise unknown("task", task, columns.index)
            for column in columns.get(name, [name]):
                headings[column] = column.replace(name, str(heading), 1) if heading else column
    if len(set(headings.values())) < len(headings):
        raise InputError("two tasks have the same heading.")
    return headings


def _fits(text: str, wanted: Sequence[Any]) -> bool:
    """Numbers are equal by value, and the start of a hash stands for it."""
    if text in ("", "null", ALL_ROWS) and None in wanted:
        return True
    texts = [as_typed(value) for value in wanted]
    if is_hash(text):
        return text.startswith(tuple(filter(None, texts)))
    return natural_order(text) in map(natural_order, texts)
