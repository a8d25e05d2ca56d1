"""Vectors that stand beside their texts in a user's table."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from untrained.errors import InputError
from untrained.tasks.beir import is_beir
from untrained.tasks.tables.columns import MissingColumnError
from untrained.tasks.tables.datasets import is_dataset, read_dataset
from untrained.tasks.tables.entries import describes_files, parse_options, resolve_entry
from untrained.tasks.tables.fields import as_plain_text
from untrained.tasks.tables.formats import format_of
from untrained.tasks.tables.kinds import usual_kind
from untrained.tasks.tables.options import SEARCH_COLUMNS, Options
from untrained.tasks.tables.records import read_frame, read_parquet
from untrained.tasks.tables.rows import join_columns
from untrained.tasks.tables.table import UserTable, is_blank

_NO_ROLES: dict[str, Any] = dict.fromkeys(
    ["sentence1", "sentence2", "score", "kind", *SEARCH_COLUMNS]
)


class NoVectors(InputError):
    """A task comes without vectors."""


class Embedded(NamedTuple):
    """One column of texts."""

    source: str
    role: str  # "query" or "document" in a search
    texts: list[str]
    vectors: np.ndarray  # float32 [texts, width]


class _Source(NamedTuple):
    read: Callable[[Options], UserTable]
    parquet: Path | None = None


def is_table(item: Any) -> bool:
    """For an item of `tasks`."""
    return describes_files(item) or hasattr(item, "to_records") or is_dataset(item)


def embedded_in(item: Any) -> Iterator[Embedded]:
    """For whatever names a table among `tasks`. It needs no labels.

    The vectors of a column `x` are in `x_embedding`, or else in `embedding`; for pairs, in
    `embedding1` and `embedding2`.
    """
    for source, options in _sources(item):
        table = _with_texts(source, options)
        roles = ("query", "document") if table.columns.kind.is_search else ("", "")
        for side, place in enumerate(table.columns.sentences):
            name = _column_of_vectors(table, side)
            texts = zip(table.rows, table.parse(place, _as_text), strict=True)
            by_number = {number: text for (number, _), text in texts if text}
            if not by_number:
                raise InputError(f"{table.source} has no rows.")
            vectors = _from_parquet(source.parquet, name, [*by_number]) if source.parquet else None
            if vectors is None:
                text = table.names[place]
                only = replace(options, text=text, label=name, group=False, **_NO_ROLES)
                vectors = _from_fields(source.read(only), by_number)
            if len(bad := np.flatnonzero(~np.isfinite(vectors).all(1))):
                raise InputError(f"{table.where([*by_number][bad[0]])}: the vector is not finite.")
            yield Embedded(table.source, roles[side], [*by_number.values()], vectors)


def _sources(item: Any) -> Iterator[tuple[_Source, Options]]:
    if describes_files(item) and not (isinstance(item, Mapping) and "frame" in item):
        options = parse_options(resolve_entry(item))
        for path in map(Path, options.files.values()):
            if is_beir(path):
                raise NoVectors(f"{path} is in BEIR's layout, which has no vectors.")
            form = format_of(path)
            parquet = path if form.reader is read_parquet else None
            yield _Source(partial(form.read, path), parquet), options
        return
    settings = dict(item) if describes_files(item) and not is_dataset(item) else {"frame": item}
    frame, options = settings.pop("frame"), parse_options(settings)
    if not is_dataset(frame):
        yield _Source(partial(read_frame, frame)), options
        return
    for part in frame.values() if isinstance(frame, Mapping) else [frame]:
        yield _Source(partial(_read_split, part)), options


def _read_split(part: Any, options: Options) -> UserTable:
    return read_dataset(part, options)["path"]


def _with_texts(source: _Source, options: Options) -> UserTable:
    try:
        table = source.read(options)
    except MissingColumnError:
        if options.kind or options.given(["label", "score", *SEARCH_COLUMNS]):
            raise
        table = source.read(replace(options, kind=usual_kind(target=None).name))
    join_columns(table)
    for number, fault in table.misshapen[:1]:  # as where a list is not in quotation marks
        raise InputError(f"{table.where(number)}: {fault}")
    if table.columns.lists:
        raise InputError(f"{table.source}: with vectors, give each document a row of its own.")
    return table


def _column_of_vectors(table: UserTable, side: int) -> str:
    places = table.columns.sentences
    wanted = [f"{table.names[places[side]]}_embedding", "embedding"]
    wanted[1] += str(side + 1) if len(places) > 1 else ""
    by_key = {_key(name): name for name in table.names}
    if found := [by_key[key] for key in map(_key, wanted) if key in by_key]:
        return found[0]
    raise NoVectors(f"{table.source} has no column {wanted[1]!r} or {wanted[0]!r}.")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()).replace("embeddings", "embedding")


def _as_text(field: Any) -> str:
    if is_blank(field):
        return ""
    return " ".join(map(str, field)) if isinstance(field, list | tuple) else as_plain_text(field)


def _from_parquet(path: Path, name: str, numbers: list[int]) -> np.ndarray | None:
    """These rows' vectors without a Python object for each number, if all are of one width."""
    import pyarrow as pa
    from pyarrow import compute, parquet

    try:
        table = parquet.read_table(path, columns=[name], page_checksum_verification=True)
        lists = table.column(0).take(np.array(numbers) - 1)
        widths = compute.unique(compute.list_value_length(lists)).to_pylist()
        values = compute.list_flatten(lists).to_numpy()
    except (pa.ArrowException, OSError):
        return None  # the slower way names the cause
    if len(widths) > 1 or not widths[0] or values.dtype.kind not in "fiu":
        return None
    return _as_float32(values).reshape(len(numbers), -1)


def _from_fields(table: UserTable, wanted: Mapping[int, str]) -> np.ndarray:
    table.rows = [row for row in table.rows if row[0] in wanted]
    vectors = table.parse(table.columns.target, _as_vector)
    for (number, _), vector in zip(table.rows, vectors, strict=True):
        if len(vector) != len(vectors[0]):
            raise InputError(
                f"{table.where(number)}: the vector has {len(vector):,} numbers, but the first "
                f"has {len(vectors[0]):,}."
            )
    return np.array(vectors)


def _as_vector(field: Any) -> np.ndarray:
    """A list of numbers, or one as JSON, Python or NumPy write it."""
    if isinstance(field, str):
        if "..." in field:
            raise InputError("the vector was cut short when it was written. Save it as Parquet.")
        field = re.sub(r"np\.float\d+\(", "(", field)
        field = re.findall(r"[^\s,()\[\]{}]+", field)
    try:
        vector = _as_float32(field)
    except (TypeError, ValueError, OverflowError):
        vector = np.empty(0, np.float32)
    if vector.ndim != 1 or not len(vector):
        raise InputError("the vector is missing, or is no list of numbers.")
    return vector


def _as_float32(values: Any) -> np.ndarray:
    with np.errstate(over="ignore"):  # infinities are reported with their row
        return np.asarray(values, np.float32)
