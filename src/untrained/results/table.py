"""The results table: a row for each cell and metric. Its CSV form is the export."""

import io
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.errors import InputError, check_format, warn
from untrained.io.decoding import read_text
from untrained.io.delimited import likely_delimiters, numbered_rows
from untrained.io.files import canonical_json, write_text
from untrained.probes.protocol import Protocol
from untrained.results import caveats, predictions
from untrained.results.cell import DATA, GUESS, SAMPLING, SHARED_SETTINGS, WITH_TF32
from untrained.results.names import names_in, with_names
from untrained.results.old_exports import with_later_columns
from untrained.results.old_secrets import cleaned, with_true_ids
from untrained.results.store import Result
from untrained.settings import setting_names

FORMAT = 4
NO_ENCODER = "none"  # such a result measures the task's data, so none of its metrics is a score
SETTING = ["encoder", "dim", "init", "pooling", "settings"]  # the columns that name a setting

COLUMNS: dict[str, Any] = {
    "cell_id": str,
    "name": str,  # what `name=` called its model, if anything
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
    "protocol_settings": str,  # JSON: the nearest named protocol, and what differs from it
    **dict.fromkeys(SAMPLING, str),  # empty where the classifier had all training rows
    "evaluator": str,
    "seed": object,  # any size of integer
    "task": str,
    "metric": str,
    "main": int,  # 1 for the metric that stands for the cell in tables, else 0
    "dev": float,
    "test": float,  # empty for a failed fit
    GUESS: float,  # of the main metric; empty in the results of version 0.1
    "caveat": str,  # as in "failed fit" or "underfitted; 12% of texts cut"
    "coverage": float,  # the share of tokens with a word vector
    "seconds_encoding": float,  # of a pass that several cells may have shared
    "seconds_scoring": float,
    "computation": int,
    "version": str,
    "commit": str,
    "format": int,
}
_ORDER = ["data", "vectors", "protocol", "evaluator", "encoder", "dim", "init", "pooling"]
_ORDER += ["settings", "task", "seed", "cell_id", "metric"]
_OPTIONAL = ("dev", "test", GUESS, "coverage", "seconds_encoding", "seconds_scoring")
_WHOLE_NUMBERS = [*SAMPLING, "seed", *(name for name, kind in COLUMNS.items() if kind is int)]
_MOST_CONFLICTS = 5  # how many a message lists
_HEADER = re.compile(r"(?i)^(?=.*cell_id)(?=.*vectors_settings)")  # people put titles above it
_FORMULA = re.compile(r"^(?=['=+\-@\t\r])")  # how a spreadsheet's formulas start, and our guard


def results_table(results: Iterable[Result]) -> pd.DataFrame:
    rows = [row for result in results for row in _rows(result)]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    table = table.round(dict.fromkeys(["dev", "test", GUESS, "coverage"], 4))
    return table.sort_values(_ORDER, ignore_index=True)


def _rows(result: Result) -> list[dict[str, Any]]:
    cell, setup = result.cell, result.cell.setup
    own = {name: value for name, value in setup.settings.items() if name not in SHARED_SETTINGS}
    shared = {
        "cell_id": cell.id,
        "name": "",
        "encoder": setup.encoder,
        **{name: setup.settings.get(name) or "" for name in SHARED_SETTINGS},
        "dim": setup.settings.get("dim", 0),
        "settings": canonical_json(own),
        "vectors": setup.vectors_label,
        "vectors_settings": canonical_json(setup.vectors),
        "data": cell.data,
        "data_id": cell.content,
        "protocol": setup.protocol["name"],
        "protocol_settings": _protocol_settings(*setup.protocol.items()),
        **{name: str(setup.protocol.get(name) or "") for name in SAMPLING},
        "evaluator": setup.evaluator,
        "seed": setup.seed,
        "task": cell.task,
        "coverage": result.coverage,
        **{f"seconds_{part}": result.seconds.get(part) for part in ("encoding", "scoring")},
        "computation": setup.computation,
        "version": result.provenance.get("untrained", ""),
        "commit": result.provenance.get("commit", ""),
        "format": FORMAT,
    }
    return [
        shared
        | {"metric": metric["name"], "dev": metric["dev"], "test": metric["test"]}
        | {"caveat": metric["caveat"], "main": index == 0 and setup.encoder != NO_ENCODER}
        | {GUESS: None if index else result.details.get("guess")}
        for index, metric in enumerate(caveats.shown_metrics(result))
    ]


@cache
def _protocol_settings(*items: tuple[str, Any]) -> str:
    """For the items of a setup's `protocol`."""
    identity = dict(items)
    own = {key: identity[key] for key in setting_names(Protocol) if key in identity}
    name, changes = Protocol(**own).nearest
    changes |= {key: identity[key] for key in SAMPLING if key in identity}
    changes |= {"tf32": True} if identity["name"].endswith(WITH_TF32) else {}
    return json.dumps({"name": name, **changes})


def main_scores(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, with its main metric."""
    return table[table["main"] == 1]


def guesses_by(column: str, scores: pd.DataFrame) -> dict[str, float]:
    """What guessing scores on each task, which `column` names. One result that knows is enough."""
    return scores.groupby(column)[GUESS].first().dropna().to_dict()


def as_csv(table: pd.DataFrame, notes: pd.DataFrame | None = None) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe.

    `notes` are further columns, which stay as the user wrote them.
    """
    guarded = table.map(lambda value: _FORMULA.sub("'", value) if isinstance(value, str) else value)
    guarded = guarded.rename(columns=lambda name: _FORMULA.sub("'", name))
    return pd.concat([guarded, notes], axis="columns").to_csv(index=False, lineterminator="\n")


def write_export(table: pd.DataFrame, path: Path) -> None:
    write_text(path, as_csv(table))


def read_exports(paths: Iterable[Path], stored: pd.DataFrame | None = None) -> pd.DataFrame:
    """The cells of a store's table, if one is given, and of any number of exports."""
    sources = {"the store": results_table([]) if stored is None else stored}
    return merged(sources | {str(path): read_export(path) for path in paths})


def _first_counts(conflicts: str) -> None:
    warn(f"{conflicts}\nThe first scores count.")


def merged(
    sources: Mapping[str, pd.DataFrame], on_conflict: Callable[[str], None] = _first_counts
) -> pd.DataFrame:
    """Each cell once, as the first source has it. `on_conflict` is told where they disagree."""
    table = pd.concat([own.assign(source=name) for name, own in sources.items()], ignore_index=True)
    table = caveats.with_caveats_shared(with_true_ids(table, table))
    table = with_names(table, names_in(table))
    table[GUESS] = table.groupby(["cell_id", "metric"])[GUESS].transform("first")
    table = table.drop_duplicates(["cell_id", "metric", "dev", "test"])
    if len(disputed := table[table.duplicated(["cell_id", "metric"], keep=False)]):
        on_conflict(_conflicts(disputed))
    table = table.drop_duplicates(["cell_id", "metric"]).drop(columns="source")
    return table.sort_values(_ORDER, ignore_index=True)


def _conflicts(disputed: pd.DataFrame) -> str:
    cells = disputed.sort_values("main", ascending=False, kind="stable").drop_duplicates("cell_id")
    lines = [f"{len(cells):,} of the cells appear again with other scores:"]
    for cell in cells.head(_MOST_CONFLICTS).itertuples():
        rivals = disputed[
            (disputed["cell_id"] == cell.cell_id) & (disputed["metric"] == cell.metric)
        ]
        scores = [f"dev {row.dev}, test {row.test} in {row.source}" for row in rivals.itertuples()]
        lines.append(
            f"  {cell.encoder} {cell.dim}, seed {cell.seed}, {cell.task} ({cell.cell_id}), "
            f"{cell.metric}: {'; '.join(scores).replace('dev nan, ', '')}"
        )
    if len(cells) > _MOST_CONFLICTS:
        lines.append(f"  and {len(cells) - _MOST_CONFLICTS:,} more")
    return "\n".join(lines)


def read_export(path: Path, on_conflict: Callable[[str], None] = _first_counts) -> pd.DataFrame:
    """Also reads an export that a spreadsheet has saved again, if its values are intact."""
    if path.name.endswith(predictions.SUFFIX):
        raise InputError(
            f"{path} holds an audit's predictions, which only `untrained audit` reads. "
            "This needs a CSV file, from `untrained export --out NAME.csv`."
        )
    text = _fields(path)
    for name in text.columns.intersection(_WHOLE_NUMBERS):  # pandas and spreadsheets write 32.0
        text[name] = text[name].str.replace(r"^(\d+)[.,]0{1,2}$", r"\1", regex=True)
    if {"task", "metric"} <= {*text} and (added := (text["task"] + text["metric"]).eq("")).any():
        first = next(filter(None, text.loc[added.idxmax()]), "")
        raise InputError(
            f"{path}, line {added.idxmax()}: the row that starts with {first!r:.40} has no task "
            "and no metric, so it is no result. Delete rows of totals or notes."
        )
    if "format" in text:
        check_format(path, pd.to_numeric(text["format"], errors="coerce").max(), FORMAT)
    text = with_later_columns(text)
    if missing := [name for name in COLUMNS if name not in text]:
        listed = missing if len(missing) <= 4 else [*missing[:4], "..."]
        raise InputError(
            f"{path} lacks the columns {', '.join(listed)}. "
            "Use the file that `untrained export` wrote."
        )
    if text.empty:
        raise InputError(f"{path} holds no results.")
    table = pd.DataFrame({name: _typed(text[name], path) for name in COLUMNS}).astype(COLUMNS)
    # Such a spreadsheet can also take 85.123 for a number with a thousands separator.
    if (too_large := (main_scores(table)[["dev", "test"]].abs() > 100).any(axis="columns")).any():
        raise InputError(
            f"{path}, line {too_large.idxmax()}: a score is beyond 100; it may have lost its "
            "decimal point. Use the file as `untrained export` wrote it."
        )
    if (lost := table["test"].isna() & ~table["caveat"].str.contains(caveats.FAILED_FIT)).any():
        raise InputError(
            f"{path}, line {lost.idxmax()}: test is '', no number. "
            "Use the file as `untrained export` wrote it."
        )
    table = caveats.with_failures_found(table).assign(format=FORMAT)
    return merged({str(path): cleaned(table)}, on_conflict)


def has_header(path: Path) -> bool:
    """Whether the file is or once was an export, however damaged it is now."""
    try:
        return any(map(_HEADER.search, read_text(path).split("\n")))
    except InputError:
        return False


def _fields(path: Path) -> pd.DataFrame:
    _, table = titles_and_fields(path)
    names = table.columns.str.lower()
    return table.set_axis(names, axis="columns").loc[:, ~names.duplicated()]


def titles_and_fields(path: Path) -> tuple[list[str], pd.DataFrame]:
    """The lines above the header; and the rows below it, as text, indexed by their line."""
    lines = io.StringIO(read_text(path)).readlines()
    titles = next((number for number, line in enumerate(lines) if _HEADER.search(line)), 0)
    delimiter = likely_delimiters(lines[titles : titles + 1])[0]
    hint = " Use the file as `untrained export` wrote it."
    below_titles = [*["\n"] * titles, *lines[titles:]]  # which may hold any quotation marks
    rows = {
        number: stripped
        for number, fields in numbered_rows(path, below_titles, delimiter, hint=hint)
        if any(stripped := [field.strip(" \xa0") for field in fields])
    }
    if not rows:
        raise InputError(f"{path} is not a CSV file from `untrained export`: it is empty.")
    header = next(iter(rows.values()))
    rows = {number: fields for number, fields in rows.items() if fields != header}
    for number, fields in rows.items():
        if len(fields) != len(header):
            raise InputError(f"{path}, line {number} has {len(fields)} fields, not {len(header)}.")
    table = pd.DataFrame([*rows.values()], [*rows], header, dtype=str)
    return [title.removesuffix("\n") for title in lines[:titles]], table


def _typed(column: pd.Series, path: Path) -> pd.Series:
    name, kind = str(column.name), COLUMNS[str(column.name)]
    if kind is float:  # where spreadsheets separate with semicolons, they write decimal commas
        column = column.str.replace(r"^([^.,]*),(?=[^.,]*$)", r"\1.", regex=True)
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
        return ~column.isin(DATA), f"none of {', '.join(DATA)}"
    if name == "main":
        return ~column.isin(["0", "1"]), "not 0 or 1"
    if COLUMNS[name] is str:
        return (column == "") & (name in ("cell_id", "encoder", "task", "metric")), "empty"
    pattern = r"-?\d+(\.\d*)?([eE][-+]?\d{1,2})?" if COLUMNS[name] is float else r"\d{1,18}"
    pattern = r"\d{1,40}" if name == "seed" else pattern
    return ~column.str.fullmatch(f"({pattern})?" if name in _OPTIONAL else pattern), "no number"


@cache
def _is_no_object(text: str) -> bool:
    try:
        return not isinstance(json.loads(text), dict)
    except ValueError:
        return True
