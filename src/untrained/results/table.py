"""The results table: a row for each cell and metric. Its CSV form is the export."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.errors import InputError
from untrained.files import canonical_json, write_text
from untrained.results.cell import SHARED_SETTINGS
from untrained.results.store import Result

FORMAT = 1
MAIN_METRICS = ("accuracy", "pearson")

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


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    guarded = table.map(lambda value: _FORMULA.sub("'", value) if isinstance(value, str) else value)
    return guarded.to_csv(index=False, lineterminator="\n")


def write_export(table: pd.DataFrame, path: Path) -> None:
    write_text(path, as_csv(table))


def read_export(path: Path) -> pd.DataFrame:
    try:
        text = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a CSV file from `untrained export`: {error}") from None
    if missing := [name for name in COLUMNS if name not in text]:
        raise InputError(
            f"{path} lacks the columns {', '.join(missing[:4])}{', ...' * (len(missing) > 4)}. "
            "Use the comma-separated file that `untrained export` wrote."
        )
    text = text[(text != "").any(axis=1)]
    table = pd.DataFrame({name: _typed(text[name], path) for name in COLUMNS}).astype(COLUMNS)
    if (table["format"] > FORMAT).any():
        raise InputError(f"{path} has a format that needs a newer version of untrained.")
    return table.drop_duplicates(["cell_id", "metric"]).sort_values(_ORDER, ignore_index=True)


def _typed(column: pd.Series, path: Path) -> pd.Series:
    kind = COLUMNS[str(column.name)]
    if kind is str:
        return column.str.removeprefix("'")
    optional = column.name in ("dev", "coverage")
    pattern = r"-?\d+(\.\d*)?([eE][-+]?\d{1,2})?" if kind is float else r"\d{1,40}"
    wrong = ~column.str.fullmatch(f"({pattern}){'?' * optional}")
    if wrong.any():
        row = wrong.idxmax()
        raise InputError(
            f"{path}, line {row + 2}: {column.name} is {column[row]!r:.40}, no number."
        )
    return column.map(lambda text: float(text or "nan") if kind is float else int(text))
