"""The results table: a row for each cell and metric. Its CSV form is the export."""

import csv
import io
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.errors import InputError, warn
from untrained.io.files import canonical_json, write_text
from untrained.io.lines import marked_encoding
from untrained.results.cell import SHARED_SETTINGS
from untrained.results.store import Result

FORMAT = 1
MAIN_METRICS = ("accuracy", "pearson")
SETTING = ["encoder", "dim", "init", "pooling", "settings"]  # the columns that name a setting

COLUMNS: dict[str, Any] = {
    "cell_id": str,
    "encoder": str,
    "dim": int,
    "init": str,  # empty where the encoder has none, like `pooling`
    "pooling": str,
    "settings": str,  # the encoder's other settings, as JSON
    "vectors": str,
    "vectors_settings": str,  # JSON
    "data": str,
    "data_id": str,  # a hash of the task's rows
    "protocol": str,
    "evaluator": str,
    "seed": object,  # any size of integer
    "task": str,
    "metric": str,
    "dev": float,
    "test": float,
    "coverage": float,  # the share of tokens with a word vector
    "computation": int,
    "version": str,
    "commit": str,
    "format": int,
}
_ORDER = ["data", "vectors", "protocol", "evaluator", "encoder", "dim", "init", "pooling"]
_ORDER += ["settings", "task", "seed", "cell_id", "metric"]
_FORMULA = re.compile(r"^(?=['=+\-@\t\r])")  # how a spreadsheet's formulas start, and our guard


def results_table(results: Iterable[Result]) -> pd.DataFrame:
    rows = [row for result in results for row in _rows(result)]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    table[["dev", "test", "coverage"]] = table[["dev", "test", "coverage"]].round(4)
    return table.sort_values(_ORDER, ignore_index=True)


def _rows(result: Result) -> list[dict[str, Any]]:
    cell, setup = result.cell, result.cell.setup
    own = {name: value for name, value in setup.settings.items() if name not in SHARED_SETTINGS}
    shared = {
        "cell_id": cell.id,
        "encoder": setup.encoder,
        **{name: setup.settings.get(name) or "" for name in SHARED_SETTINGS},
        "dim": setup.settings.get("dim", 0),
        "settings": canonical_json(own),
        "vectors": setup.vectors_label,
        "vectors_settings": canonical_json(setup.vectors),
        "data": cell.data,
        "data_id": cell.content,
        "protocol": setup.protocol["name"],
        "evaluator": setup.evaluator,
        "seed": setup.seed,
        "task": cell.task,
        "coverage": result.coverage,
        "computation": setup.computation,
        "version": result.provenance.get("untrained", ""),
        "commit": result.provenance.get("commit", ""),
        "format": FORMAT,
    }
    return [
        {**shared, "metric": metric["name"], "dev": metric["dev"], "test": metric["test"]}
        for metric in result.metrics
    ]


def main_scores(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, with its task's main metric."""
    return table[table["metric"].isin(MAIN_METRICS)]


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    guarded = table.map(lambda value: _FORMULA.sub("'", value) if isinstance(value, str) else value)
    return guarded.to_csv(index=False, lineterminator="\n")


def write_export(table: pd.DataFrame, path: Path) -> None:
    write_text(path, as_csv(table))


def read_exports(paths: Iterable[Path]) -> pd.DataFrame:
    """A cell that is in several files counts once, as the first has it."""
    return _each_cell_once(pd.concat(map(read_export, paths)))


def read_export(path: Path) -> pd.DataFrame:
    """Also reads an export that a spreadsheet has saved again, if its values are intact."""
    try:
        text = _as_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file from `untrained export`: {error}") from None
    if missing := [name for name in COLUMNS if name not in text]:
        raise InputError(
            f"{path} lacks the columns {', '.join(missing[:4])}{', ...' * (len(missing) > 4)}. "
            "Use the file that `untrained export` wrote."
        )
    if text.empty:
        raise InputError(f"{path} holds no results.")
    table = pd.DataFrame({name: _typed(text[name], path) for name in COLUMNS}).astype(COLUMNS)
    if (table["format"] > FORMAT).any():
        raise InputError(f"{path} has a format that needs a newer version of untrained.")
    return _each_cell_once(table)


def _as_text(content: bytes) -> pd.DataFrame:
    """The rows below the header, indexed by their line."""
    text = content.decode(marked_encoding(content) or "utf-8").removeprefix("\ufeff")
    separator = re.search(r"cell_id\W*?([,;\t])|([,;\t])\W*?cell_id", text)
    delimiter = separator[1] or separator[2] if separator else ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    lines = ([field.strip(" \xa0") for field in line] for line in reader)
    header = next((line for line in lines if "cell_id" in line), [])
    rows = {}
    for line in (line for line in lines if any(line) and line != header):
        if len(line) != len(header):
            raise ValueError(f"line {reader.line_num} has {len(line)} fields, not {len(header)}.")
        rows[reader.line_num] = line
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=str)
    return table.loc[:, ~table.columns.duplicated()]


def _each_cell_once(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop_duplicates(["cell_id", "metric", "dev", "test"])
    repeated = table.duplicated(["cell_id", "metric"])
    if repeated.any():
        count = table["cell_id"][repeated].nunique()
        warn(f"{count:,} of the cells appear again with other scores. The first scores count.")
    return table[~repeated].sort_values(_ORDER, ignore_index=True)


def _typed(column: pd.Series, path: Path) -> pd.Series:
    name, kind = str(column.name), COLUMNS[str(column.name)]
    wrong, expected = _faults(name, column)
    if wrong.any():
        line = wrong.idxmax()
        raise InputError(
            f"{path}, line {line}: {name} is {column[line]!r:.40}, {expected}. "
            "Use the file as `untrained export` wrote it."
        )
    if kind is str:
        return column.str.removeprefix("'")
    return column.map(lambda text: float(text or "nan") if kind is float else int(text))


def _faults(name: str, column: pd.Series) -> tuple[pd.Series, str]:
    if name.endswith("settings"):
        return column.map(_is_no_object), "no JSON object"
    if name == "data":  # a misspelt `demo` would pass for real data
        return ~column.isin(["demo", "senteval", "file"]), "not demo, senteval or file"
    if COLUMNS[name] is str:
        return (column == "") & (name in ("cell_id", "encoder", "task", "metric")), "empty"
    pattern = r"-?\d+(\.\d*)?([eE][-+]?\d{1,2})?" if COLUMNS[name] is float else r"\d{1,18}"
    pattern = r"\d{1,40}" if name == "seed" else pattern
    optional = name in ("dev", "coverage")
    return ~column.str.fullmatch(f"({pattern}){'?' * optional}"), "no number"


@cache
def _is_no_object(text: str) -> bool:
    try:
        return not isinstance(json.loads(text), dict)
    except ValueError:
        return True
